"""The installed command, as a scheduler or a person runs it."""

import json
import re
import sys

import pytest
from rich.cells import cell_len

from emrg_tick import __version__
from tests.fakes import programs
from tests.fakes.programs import ROOT, posix_only, snapshot
from tests.fakes.rig import Rig


def test_a_message_wakes_a_command_through_the_lark_cli_executable(real):
    real.task("interval: 9000, when: {feishu: 300}, run: AGENT")
    real.install_lark()
    real.installed()
    real.settle()
    real.message("om_1", content="中文 @all", mentions=None)
    real.install_lark()
    real.now += 300
    done = real.installed("--json")
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout) == {
        "now": "2026-10-26T00:05:00+00:00",
        "dry_run": False,
        "problems": [],
        "tasks": [
            {
                "name": "inbox",
                "action": "run",
                "causes": ["feishu"],
                "trigger": "delivered",
                "reason": "1 new message needs you",
                "interval": 9000,
                "next_run": "2026-10-26T02:35:00+00:00",
                "items": {"waiting": 0, "taken": 1, "set_aside": 0},
                "outbox": {"waiting": 0, "held": 0},
                "conditions": {"feishu": {"verdict": "holds", "reason": "1 new message needs you"}},
            }
        ],
    }
    real.settle()
    real.now += 300
    assert (real.installed().stdout, len(real.agent_runs())) == ("", 2)


def test_what_lark_cli_refuses_is_shown(real):
    real.task("when: {feishu: 300}, run: AGENT")
    real.account["scopes"] = "search:message"
    real.install_lark()
    done = real.installed()
    assert done.returncode == 0
    assert "missing required scope(s): im:message.reactions:read; log in again" in done.stderr


def test_a_dry_run_changes_nothing_and_predicts_the_real_tick(real, daemon):
    daemon.add("theirs", 9000)
    real.write("""
        - {name: inbox, interval: 9000, when: {feishu: 60, rant: 60}, run: AGENT}
        - {name: often, interval: 60, when: {feishu: 60}, run: AGENT}
        - {name: theirs, interval: 9000, when: {rant: 120}}
        - {name: asleep, enabled: false}
        - {name: bad, interval: 1}
    """)
    real.rant(agent="theirs")
    for minute in range(3):
        real.message(f"om_{minute}")
        real.install_lark()
        before, triggers = snapshot(real.home), list(daemon.triggers)
        dry = real.installed("--dry-run", "--json")
        assert (snapshot(real.home), daemon.triggers) == (before, triggers)
        done = real.installed("--json")
        assert json.loads(dry.stdout) == json.loads(done.stdout) | {"dry_run": True}
        assert dry.returncode == done.returncode == 2
        real.settle()
        real.now += 60
        daemon.catch_up()
    assert (len(real.agent_runs()), daemon.triggers) == (3, ["theirs"] * 2)


def test_a_dry_run_leaves_even_a_damaged_file_in_place(rig):
    rig.task("run: AGENT")
    rig.state_dir.mkdir()
    (rig.state_dir / "_inbox.ledger.json").write_text("{")
    before = snapshot(rig.home)
    assert "damaged" in rig.installed("--dry-run").stderr
    assert snapshot(rig.home) == before


def test_a_dry_run_explains_in_80_plain_columns(rig):
    window = "{days: mon-fri, from: '00:00', to: '18:00', interval: 3600}"
    rig.task(f"schedule: [{window}], config: {{agent: {'很长' * 40}}}, when: {{rant: 600}}, run: x")
    rig.rant(agent="很长" * 40)
    out = rig.installed("--dry-run").stdout
    assert "inbox would run now" in out
    assert "interval  1h, in the window mon-fri 00:00-18:00" in out
    assert max(map(cell_len, out.splitlines())) <= 80
    assert not re.search(r"\x1b| $", out, re.MULTILINE)


def on_terminal(rig, *words):
    script = "import pty, sys; pty.spawn(sys.argv[1:])"
    argv = [sys.executable, "-c", script, programs.command(), *rig.argv(*words)]
    return programs.run(*argv, env={"TERM": "xterm"}).stdout


@posix_only
def test_a_terminal_gets_colour_and_a_line_when_there_is_nothing_to_do(rig):
    rig.task("interval: 3600, run: x")
    assert "\x1b[32mwould run now" in on_terminal(rig, "--dry-run")
    rig.tick()
    rig.tick(60)
    for _ in range(2):
        assert on_terminal(rig) == "Nothing to do for 1 task. Next: inbox at 01:00.\n"


@pytest.mark.parametrize(
    "words", [[], ["--dry-run"], ["--json"], ["status"], ["check"], ["doctor"]]
)
def test_control_characters_and_markup_are_shown_as_text(rig, cli, words):
    rig.write('- name: "[red]\\e]0;x\\a\\u202e"')
    said = cli(*words)
    assert "[red]" in said.words
    assert not re.search("[\x1b\x07\u202e]", said.out + said.err)


def test_chinese_text_and_paths_work_under_an_ascii_locale(tmp_path):
    rig = Rig(tmp_path / "家 目录")
    (rig.home / "工作").mkdir()
    run = json.dumps([sys.executable, "-c", "import sys; open(sys.argv[1], 'w')", "结果"])
    rig.task(f"config: {{agent: 收件}}, when: {{rant: 60, feishu: 60}}, cwd: 工作, run: {run}")
    rig.rant(agent="收件")
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = rig.installed("--lark-cli", rig.home / "没有", env=env)
    rig.settle()
    assert (done.returncode, (rig.home / "工作" / "结果").exists()) == (0, True)
    assert "1 open rant for 收件" in done.stdout
    assert "没有" in done.stderr
    assert rig.installed("set", "inbox", "description=说明", env=env).returncode == 0
    assert "说明" in rig.file.read_text("utf-8")
    rig.file.unlink()
    assert ["no such file" in rig.installed("--quiet", env=env).stderr for _ in "12"] == [
        True,
        False,
    ]


@pytest.mark.parametrize("words", [[], ["--dry-run"], ["--json"], ["status"]])
def test_it_works_with_no_standard_streams(real, words):
    real.write("- {name: inbox, run: AGENT}\n- {name: bad, interval: 1}")
    script = "import sys, emrg_tick.__main__ as m; sys.stdout = sys.stderr = None; m.run()"
    done = programs.run(sys.executable, "-c", script, *real.argv(*words))
    real.settle()
    assert (done.returncode, len(real.agent_runs())) == (2, int(words in ([], ["--json"])))


@pytest.mark.skipif(not programs.WINDOWS, reason="pythonw is Windows' windowless launcher")
def test_the_windowless_launcher_starts_a_run(real):
    real.task("run: AGENT")
    launcher = sys.executable.replace("python.exe", "pythonw.exe")
    assert programs.run(launcher, "-P", "-m", "emrg_tick", *real.argv("--quiet")).returncode == 0
    assert len(programs.until(real.agent_runs)) == 1


def test_python_dash_m_is_the_same_command():
    done = programs.run(sys.executable, "-m", "emrg_tick", "--version")
    assert done.stdout == f"emrg-tick {__version__}\n"


@posix_only
def test_the_demo_shows_a_wake_a_late_delivery_and_a_bad_item():
    done = programs.run(sys.executable, ROOT / "examples" / "demo" / "demo.py")
    assert (done.returncode, done.stderr) == (0, "")
    assert "helper: started (rant): 1 open rant for helper" in done.stdout
    assert "Dealing with: The nightly report is missing." in done.stdout
    before, _, after = done.stdout.partition("$ cat posted.txt\n")
    assert "502 Bad Gateway" in before and after.startswith("invoice.txt: An invoice")
    assert "blank.txt is set aside" in " ".join(after.partition("Needs you")[2].split())


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("trigger ", ["inbox", "index"]),
        ("set inb", ["inbox"]),
        ("stat", ["status"]),
        ("status --js", ["--json"]),
        ("logs --tasks other.yml ", ["another"]),
        ("--tasks other.yml pause ", ["another"]),
        ("logs --tasks gone.yml ", []),
    ],
)
def test_the_shell_completes_commands_options_and_task_names(rig, words, offered):
    rig.write("- name: inbox\n- name: index\n- name: $(bad)")
    (rig.home / "other.yml").write_text("- name: another")
    env = {
        "EMRG_TICK_HOME": str(rig.home),
        "_EMRG_TICK_COMPLETE": "complete_bash",
        "COMP_WORDS": f"emrg-tick {words}",
        "COMP_CWORD": str(words.count(" ") + 1),
    }
    assert programs.run(programs.command(), env=env, cwd=rig.home).stdout.split() == offered
    assert not rig.state_dir.exists()
