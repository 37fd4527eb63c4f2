"""The manual is true: its links lead somewhere, its YAML loads, its commands run, and the output
that it shows is real."""

import json
import os
import re
import shlex
import shutil
import sysconfig
import textwrap

import pytest

from emrg_tick.__main__ import main
from emrg_tick.cli.app import COMMANDS
from emrg_tick.conditions import traits_of
from emrg_tick.options import OPTIONS
from emrg_tick.tasks.fields import FIELDS
from tests.fakes import lark_cli, programs
from tests.fakes.programs import ROOT
from tests.fakes.rig import START, Rig, parse
from tests.fakes.servers import Web

PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
}

PAGE_OF = {
    "rant": "emrg",
    "telegram": "answer-a-chat",
    "mail": "draft-mail",
    "files": "work-through-a-folder",
    "feed": "get-a-digest",
    "feishu": "answer-an-inbox",
    "github": "review-pull-requests",
}


def blocks(page, kind):
    return list(map(textwrap.dedent, re.findall(rf"(?ms)^ *```{kind}\n(.*?)^ *```", PAGES[page])))


def pages_with(kind):
    return pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, kind)])


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [
                re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles
            ]


def is_named(word, page):
    """As a whole word, so that `env_file` cannot stand for `env`."""
    return re.search(rf"`{word}(?![\w-])", PAGES[page])


def test_the_references_name_everything():
    wanted = [("docs/fields.md", field) for field in FIELDS] + [("Agent.md", one) for one in FIELDS]
    wanted += [("docs/commands.md", name) for _, name, _ in COMMANDS]
    wanted += [("docs/commands.md", f"--{name}") for name in OPTIONS]
    for name, traits in traits_of().items():
        wanted += [("docs/conditions.md", name), ("README.md", name), ("README.cn.md", name)]
        wanted += [(f"docs/{PAGE_OF[name]}.md", option.name) for option in traits.options]
    assert [(page, word) for page, word in wanted if not is_named(word, page)] == []


@pages_with("yaml")
def test_its_tasks_load_with_nothing_to_say(page):
    for block in blocks(page, "yaml"):
        if block.startswith("- name"):
            files = [block]
        elif block.startswith("when"):
            fields = re.split(r"(?m)^(?=\w)", block)[1:]
            files = [f"- name: a\n  run: x\n{textwrap.indent(one, '  ')}" for one in fields]
        else:
            # A scenario and the steps of a workflow have a test of their own.
            assert page == "docs/test-a-task-file.md"
            continue
        for record in (record for text in files for record in parse(text)):
            assert record.errors == ()


@pytest.fixture
def shell(user, capsys, monkeypatch):
    """The Feishu example at 11:05 in the default home, with four messages since its last poll."""
    rig = Rig(user / ".emrg-tick")
    monkeypatch.chdir(user)

    def run(line):
        words = shlex.split(line.partition(" > ")[0], comments=True)[1:]
        rig.install_lark()
        return main([*words, *rig.argv()[2:]]), capsys.readouterr().out

    run("emrg-tick init feishu")
    # The pages show a command with no hours, which is checked every five minutes.
    rig.task("interval: 14400, when: {feishu: 300}, run: claude -p --output-format json")
    rig.message("om_1")
    for minutes in (620, 621, *range(625, 661, 5), 664):
        rig.now = START + minutes * 60
        rig.whole_tick()
    rig.now += 60
    for id, sender, kind in [
        (2, "ou_app", "app"),
        (3, lark_cli.HOST, "user"),
        (4, "ou_a", "user"),
        (5, "ou_b", "user"),
    ]:
        rig.message(f"om_{id}", sender, kind)
    run.rig = rig
    return run


@pages_with("console")
def test_the_output_that_it_shows_is_real(page, shell):
    for scenario in (block for block in blocks(page, "yaml") if block.startswith("start:")):
        (shell.rig.home / "scenario.yml").write_text(scenario)
    if page.startswith("README"):
        shell.rig.write(blocks(page, "yaml")[0])
        (scans := shell.rig.home / "scans").mkdir()
        for path in (scans / f"{number}.pdf" for number in range(30)):
            path.touch()
            os.utime(path, (0, START))
    for block in blocks(page, "console"):
        line, _, shown = block.partition("\n")
        status, printed = shell(line.removeprefix("$ "))
        assert (status, bool(shown), shown in printed) == (0, True, True), printed


@programs.posix_only
@pages_with("sh")
def test_its_commands_run(page, shell, user):
    switch = Web(lambda request: (200, b"OK", {}))
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    is_bare = not any(line.startswith("emrg-tick install") for line in lines)
    for line in (line for line in lines if line.startswith("emrg-tick")):
        if line.startswith("emrg-tick init") and "--add" not in line:
            shutil.rmtree(shell.rig.home)
        if line == "emrg-tick init emrg":
            (user / ".emrg").mkdir()
            (user / ".emrg" / "tasks.yml").write_text("- {name: emrg-task, type: evolution}\n")
        line = line.replace("items scans", "items inbox")
        status, printed = shell(line.replace("https://hc-ping.com", switch.url))
        broken = set(re.findall(r"(?m)^broken +(\S+)", printed))
        # No agent, notifier or daemon is installed here, and no tick follows `install`.
        assert broken <= {"run", "notifier", "emrgd", "last", *(["scheduler"] * is_bare)}, printed
        assert status == bool(broken), line
    switch.close()


def test_the_steps_for_ci_pass(shell, user):
    scenario, steps = blocks("docs/test-a-task-file.md", "yaml")
    shutil.copytree(shell.rig.home, user / "agents")
    (user / "agents" / "scenario.yml").write_text(scenario)
    assert [shell(line)[0] for line in re.findall(r"run: (emrg-tick .*)", steps)] == [0, 0]


@pytest.fixture
def notifications(user):
    """What Apprise has sent to the one address in its file."""
    pytest.importorskip("apprise")
    received = []

    def answer(request):
        sent = json.loads(request.rfile.read(int(request.headers["Content-Length"])))
        received.append((sent["title"], sent["message"]))
        return 200, b"", {}

    webhook = Web(answer)
    (user / ".apprise.conf").write_text(f"json://127.0.0.1:{webhook.port}/hook\n")
    os.environ["PATH"] += os.pathsep + sysconfig.get_path("scripts")
    yield received
    webhook.close()


@programs.posix_only
def test_the_apprise_recipe_delivers_an_alert(shell, notifications):
    (recipe,) = (one for one in blocks("docs/be-told-of-problems.md", "sh") if "apprise" in one)
    for line in recipe.splitlines():
        shell(line)
    ((title, message),) = notifications
    assert (title, message.startswith("emrg-tick test: ")) == ("emrg-tick", True)


@programs.posix_only
def test_the_apprise_recipe_delivers_an_answer(real, notifications):
    real.write(blocks("docs/answers.md", "yaml")[0])
    said = "--config x $(touch pwned) \\n 已回复\n<b>second</b> line"
    (real.home / "standup.sh").write_text(f"#!/bin/sh\ncat <<'END'\n{said}\nROUND DONE\nEND\n")
    (real.home / "standup.sh").chmod(0o755)
    assert real.installed("trigger", "standup", "--wait").stderr == ""
    assert notifications == [("standup", said)]


@pytest.mark.parametrize("job", [*PAGE_OF.values(), "run-on-a-schedule"])
def test_the_page_of_each_job_begins_with_a_whole_task_file(job):
    start = re.match(
        r"(?s)# [^\n]*\n\n(?:\[中文[^\n]*\n\n)?```yaml\n(.*?)```", PAGES[f"docs/{job}.md"]
    )
    (record,) = parse(start[1])
    assert record.task


@pytest.mark.parametrize("page", ["emrg", "answer-an-inbox"])
def test_a_chinese_page_has_the_commands_and_tables_of_the_english_one(page):
    english, chinese = f"docs/{page}.md", f"docs/{page}.cn.md"
    assert blocks(chinese, "sh") == blocks(english, "sh") != []
    assert PAGES[chinese].count("\n|") == PAGES[english].count("\n|")
