import os
import shutil
import sys
from types import SimpleNamespace

import pytest

from emrg_tick.schedulers import SCHEDULERS
from emrg_tick.schedulers.entry import LAUNCH, Entry
from tests.fakes import lark_cli, programs
from tests.fakes.programs import posix_only, snapshot, stand_in


class Setup:
    """Everything installed and working."""

    def __init__(self, rig, cli, daemon, user):
        self.rig, self.cli, self.daemon, self.user = rig, cli, daemon, user
        daemon.add("theirs", 9000)
        rig.rant("completed")
        self.tasks()
        rig.install_lark()
        self.entry = cli("install", "--json").json
        cli()
        rig.settle()

    def tasks(self, fields="run: AGENT"):
        self.rig.write(f"""
            - {{name: theirs, type: paper, interval: 9000, when: {{rant: 60, feishu: 60}}}}
            - {{name: inbox, {fields}}}
        """)

    def account(self, **changes):
        self.rig.account |= changes
        self.rig.install_lark()

    def examine(self):
        said = self.cli("doctor", "--json")
        return said.status, {c["link"]: c for c in said.json["checks"] if c["result"] != "ok"}

    def move_python(self):
        argv = (str(self.user / "gone"), *self.entry["argv"][1:])
        SCHEDULERS[self.entry["scheduler"]].install(Entry(self.entry["id"], argv))

    def block_state(self):
        (self.rig.state_dir / "_inbox.ledger.json").unlink()
        (self.rig.state_dir / "_inbox.ledger.json").mkdir()

    def break_the_direct_search(self):
        self.rig.message("om_1", chat_type="p2p", mentions=None)
        self.account(fetch_fails=True)

    def only_in_the_shell(self):
        stand_in(self.user, "agent", "agent.py")
        os.environ["PATH"] += os.pathsep + str(self.user)
        self.tasks("run: [agent]")


@pytest.fixture
def setup(real, cli, start_daemon, user):
    return Setup(real, cli, start_daemon(), user)


def test_doctor_passes_a_working_setup_and_triggers_nothing(setup):
    setup.rig.rant(agent="theirs")
    setup.rig.now += 120
    before = {path: found[1] for path, found in snapshot(setup.rig.home).items()}
    said = setup.cli("doctor")
    assert (said.status, said.out.endswith("Every link works.\n")) == (0, True)
    assert "the login expires 2026-11-25 10:00, in 30d 9h" in said.words
    assert {path: found[1] for path, found in snapshot(setup.rig.home).items()} == before
    assert (setup.daemon.triggers, tuple(setup.entry["argv"][1:4])) == ([], LAUNCH)


BREAKS = {
    "no entry": (lambda s: s.cli("uninstall"), "scheduler", "emrg-tick install"),
    "entry off": (
        lambda s: (s.user / "system.refuses").write_text("is-active print /Query"),
        "scheduler",
        "emrg-tick install",
    ),
    "python moved": (Setup.move_python, "entry", "cannot run emrg-tick"),
    "ticks stopped": (lambda s: setattr(s.rig, "now", s.rig.now + 900), "last tick", "stopped"),
    "never ticked": (lambda s: shutil.rmtree(s.rig.state_dir), "last tick", "no tick"),
    "bad task": (lambda s: s.tasks("interval: 1"), "task file", "the least is 60"),
    "no task file": (lambda s: s.rig.file.unlink(), "task file", "no such file"),
    "state": (Setup.block_state, "state", "a folder, not a file"),
    "no daemon": (lambda s: (s.rig.home / "emrgd.token").unlink(), "emrgd", "emrg server restart"),
    "token": (lambda s: setattr(s.daemon, "token", "other"), "emrgd", "rejected the token"),
    "unknown task": (lambda s: s.daemon.tasks.clear(), "emrgd", "does not know theirs"),
    "no lark-cli": (lambda s: next(s.user.parent.glob("lark*")).unlink(), "lark-cli", "not found"),
    "login": (lambda s: s.account(login="missing"), "lark-cli", "lark-cli auth login"),
    "scope": (lambda s: s.account(scopes="search:message"), "lark-cli", "lacks im:message.react"),
    "fetch scope": (
        lambda s: s.account(scopes=" ".join(lark_cli.SEARCH_SCOPES)),
        "lark-cli",
        "lacks im:message.group_msg:get_as_user",
    ),
    "direct search": (Setup.break_the_direct_search, "lark-cli", "could not fetch"),
    "stdin": (lambda s: s.tasks("run: AGENT, stdin: gone"), "run inbox", "cannot read stdin"),
    "env_file": (lambda s: s.tasks("run: AGENT, env_file: gone"), "run inbox", "read env_file"),
    "rants": (lambda s: (s.rig.home / "rants.jsonl").write_text("?"), "rants", "no readable row"),
    "command": (lambda s: s.tasks("run: no-such-agent --go"), "run inbox", "no-such-agent is not"),
    "cwd": (lambda s: s.tasks("run: AGENT, cwd: gone"), "run inbox", "does not exist"),
    "PATH": (Setup.only_in_the_shell, "run inbox", "agent is not found"),
}


@pytest.mark.parametrize("fault", BREAKS)
def test_doctor_names_the_broken_link_and_the_cure(setup, fault):
    damage, link, words = BREAKS[fault]
    damage(setup)
    status, found = setup.examine()
    assert (status, list(found), found[link]["result"]) == (1, [link], "broken")
    assert words in found[link]["detail"]


def test_doctor_names_a_state_directory_that_cannot_be_written(setup):
    shutil.rmtree(setup.rig.state_dir)
    setup.rig.state_dir.write_text("in the way")
    assert "cannot write in" in setup.examine()[1]["state"]["detail"]


@posix_only
def test_doctor_names_a_missing_interpreter(setup):
    script = setup.rig.home / "agent"
    script.write_text("#!/usr/bin/env no-such-node\n")
    script.chmod(0o755)
    setup.tasks("run: [./agent]")
    assert "needs no-such-node" in setup.examine()[1]["run inbox"]["detail"]


@pytest.mark.parametrize(
    ("line", "words"), [("cd . && nosuch", "nosuch is not found"), ("$AGENT go", "only running")]
)
def test_doctor_calls_a_shell_line_that_it_cannot_judge_neither_ok_nor_broken(setup, line, words):
    setup.tasks(f"run: '{line}'")
    status, found = setup.examine()
    assert (status, found["run inbox"]["result"]) == (0, "warning")
    assert words in found["run inbox"]["detail"]


@posix_only
def test_a_script_saved_with_windows_line_ends_is_named_by_doctor_and_by_the_tick(setup):
    (script := setup.rig.home / "agent").write_bytes(b"#!/bin/sh\r\necho hi\r\n")
    script.chmod(0o755)
    setup.tasks("run: [./agent]")
    assert "carriage return" in setup.examine()[1]["run inbox"]["detail"]
    said = setup.cli("trigger", "inbox")
    assert ("inbox: could not start" in said.out, "carriage return" in said.err) == (True, True)


@posix_only
def test_a_task_file_that_anyone_can_write_is_a_warning(setup):
    setup.rig.file.chmod(0o666)
    assert "chmod o-w" in setup.examine()[1]["task file"]["detail"]
    assert any(
        "any user can write" in line for line in setup.cli("check", "--json").json["warnings"]
    )


def test_doctor_warns_of_a_scope_that_lets_an_agent_speak_as_the_user(setup):
    setup.account(scopes=f"{lark_cli.SCOPES} im:message")
    assert "with im:message, an agent" in setup.examine()[1]["lark-cli"]["detail"]


@posix_only
def test_doctor_names_what_the_shell_has_and_the_entry_lacks(setup):
    os.environ["LARKSUITE_CLI_PROFILE"] = "work"
    assert "--env LARKSUITE_CLI_PROFILE=" in setup.examine()[1]["entry"]["detail"]
    setup.cli("install")
    assert setup.examine() == (0, {})


DOUBTS = {
    "paused": (lambda s: s.cli("pause"), "state"),
    "damaged": (lambda s: (s.rig.state_dir / "_inbox.ledger.json").write_text("{"), "state"),
    "login ends": (lambda s: s.account(expires="2026-10-27T00:00:00+00:00"), "lark-cli"),
    "bad rant": (lambda s: (s.rig.home / "rants.jsonl").write_text("{}\n?"), "rants"),
}


@pytest.mark.parametrize("doubt", DOUBTS)
def test_doctor_warns_without_failing(setup, doubt):
    change, link = DOUBTS[doubt]
    change(setup)
    status, found = setup.examine()
    assert (status, list(found), found[link]["result"]) == (0, [link], "warning")


def test_doctor_names_a_notifier_that_is_not_there(setup):
    setup.cli("install", "--on-problem", "no-such-notifier now")
    assert "no-such-notifier" in setup.examine()[1]["notifier"]["detail"]


@pytest.mark.skipif(sys.platform != "linux", reason="cron is chosen on Linux")
@pytest.mark.parametrize(
    ("visible", "result", "words"),
    [(1, "broken", "no cron daemon"), (77, "warning", "cannot tell")],
)
def test_doctor_says_that_cron_is_not_running_only_if_it_can_see(
    setup, monkeypatch, visible, result, words
):
    setup.cli("install", "--scheduler", "cron")
    process = SimpleNamespace(pid=visible, name=lambda: "other", cmdline=list)
    monkeypatch.setattr("psutil.process_iter", lambda: [process])
    found = setup.examine()[1]["scheduler"]
    assert (found["result"], words in found["detail"]) == (result, True)


@programs.posix_only
@pytest.mark.parametrize(
    ("options", "result", "told"),
    [
        (["--on-problem", "cat >told"], "ok", True),
        (["--on-problem", "cat >told", "--dry-run"], "warning", False),
        (["--on-problem", "exit 3"], "broken", False),
        ([], "broken", False),
    ],
)
def test_notify_sends_a_test_alert(rig, cli, options, result, told):
    rig.task("run: echo")
    cli("install", "--scheduler", "cron", *options[:2])
    checks = cli("doctor", "--notify", "--json", *options[2:]).json["checks"]
    assert [check["result"] for check in checks if check["link"] == "notifier"] == [result]
    sent = rig.home / "told"
    assert (sent.exists() and sent.read_text().startswith("emrg-tick test: ")) is told
