"""`doctor` warns of a task that gives strangers' text to an agent with too much within reach."""

import pytest

from emrg_tick.operations.examples import EXAMPLES

WOKEN = "when: {files: {path: .}}"
SAFE = "env: {CLAUDE_CODE_DISABLE_ATTACHMENTS: 1}"


def warning(cli):
    checks = cli("doctor", "--json").json["checks"]
    return " ".join(check["detail"] for check in checks if check["link"].startswith("agent "))


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ("run: 'cat a | claude -p --restricted'", "attach that file"),
        ("run: [/opt/bin/claude, -p, --restricted]", "attach that file"),
        ("run: [python3, round.py]", "attach that file"),
        ("run: [claude, --restricted], env: {CLAUDE_CODE_DISABLE_ATTACHMENTS: 0}", "attach"),
        (f"run: [claude, -p], {SAFE}", "your own settings"),
        (f"run: [claude, --restricted, 'Bash(gh pr view:*)'], {SAFE}", "print any variable"),
        (f"run: claude --restricted --settings=tools.json, {SAFE}", "speak as you"),
        ("run: [codex, exec], cwd: work", "speak as you"),
    ],
)
def test_what_looks_like_an_old_example_is_warned_of(rig, cli, fields, words):
    (rig.home / "round.py").write_text('AGENT = [shutil.which("claude"), "-p", "--tools", ""]')
    (rig.home / "tools.json").write_text('["Bash(lark-cli im +messages-send --as bot:*)"]')
    (rig.home / "work/.codex/rules").mkdir(parents=True)
    (rig.home / "work/.codex/rules/a.rules").write_text('prefix_rule(pattern = ["lark-cli", "im"])')
    rig.task(f"{WOKEN}, {fields}")
    assert words in warning(cli)


@pytest.mark.parametrize(
    "fields",
    [
        "run: [claude, -p], when: {rant: 60}",
        f"run: [./sort.sh], {WOKEN}",
        f"run: [claude, -p, --restricted], env_file: keys, {WOKEN}",
        f"run: [claude, -p, --bare, --setting-sources, ''], {WOKEN}",
    ],
)
def test_a_task_with_no_strangers_or_no_weak_point_is_not(rig, cli, fields):
    (rig.home / "keys").write_text("CLAUDE_CODE_DISABLE_ATTACHMENTS=1\n")
    rig.task(fields)
    assert warning(cli) == ""


@pytest.mark.parametrize("example", sorted(EXAMPLES.keys() - {"emrg"}))
def test_no_example_has_a_weak_point(rig, example, cli):
    cli("init", example)
    rig.scripted = None
    tasks = [record.task for record in rig.records() if record.task.run]
    links = [one.link for one in rig.world().runners["command"].diagnose(tasks)]
    own = [link for link in links if not link.startswith("on_success ")]
    assert own == [f"run {task.name}" for task in tasks]
