import ast
import json
import os
import plistlib
import re
import shlex
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest

from emrg_tick.__main__ import main
from emrg_tick.schedulers import SCHEDULERS
from emrg_tick.schedulers.entry import Entry
from tests.fakes import programs
from tests.fakes.programs import posix_only

AWKWARD = [
    "a b",
    "it's",
    'say "x"',
    "50%",
    "%h$HOME${X}",
    "a&b;c<d>",
    "中文",
    "\\%",
    "\\\\",
    "#x",
    ";",
    'a\\"b c\\',
]
OTHERS = b"MAILTO=me\n# caf\xe9\r\n\n5 * * * * backup # emrg-tick-not-ours"


@pytest.fixture(autouse=True)
def tasks(rig):
    rig.task("run: AGENT")


def left_behind(user):
    return [path for path in user.rglob("*") if path.is_file() and path.stem != "system"]


def calls(user):
    return list(map(ast.literal_eval, (user / "system.calls").read_text("utf-8").splitlines()))


@pytest.mark.parametrize("name", SCHEDULERS)
def test_install_can_be_repeated_and_uninstall_undoes_it(rig, cli, name):
    printed = cli("install", "--scheduler", name, "--print", "--json").json
    assert SCHEDULERS[name].entries() == {}
    for starts in ("1", "2"):
        installed = cli("install", "--scheduler", name, "--max-starts", starts, "--json").json
    assert SCHEDULERS[name].entries()[printed["id"]][1:] == installed["argv"][1:]
    assert "Would remove" in cli("uninstall", "--scheduler", name, "--dry-run").out
    assert "Removed" in cli("uninstall", "--scheduler", name).out
    assert "There is no entry" in cli("uninstall", "--scheduler", name).out


@pytest.mark.parametrize("name", SCHEDULERS)
def test_print_changes_nothing(user, cli, name):
    assert "-m" in cli("install", "--scheduler", name, "--print").out
    assert left_behind(user) == []


@pytest.mark.parametrize("name", SCHEDULERS)
def test_awkward_words_are_read_back_as_they_were_given(name):
    argv = ["/it's a $dir/python", *AWKWARD]
    SCHEDULERS[name].install(Entry("emrg-tick", tuple(argv)))
    assert SCHEDULERS[name].entries() == {"emrg-tick": argv}


def test_the_entry_carries_the_path_and_the_options_but_not_a_default_home(
    user, capsys, monkeypatch
):
    monkeypatch.chdir(user)
    os.environ.update(EMRG_TICK_CHECK_TIMEOUT="30", PATH=os.pathsep.join(["bin", "", "bin"]))
    main(["install", "--print", "--json", "--scheduler=cron", "--lark-cli=./lark", "--env=A=b"])
    entry = json.loads(capsys.readouterr().out)
    line = " ".join(entry["argv"])
    assert entry["id"] == "emrg-tick"
    assert line.startswith(f"{sys.executable} -P -m emrg_tick --quiet --lark-cli {user / 'lark'}")
    assert line.endswith(f"--env A=b --env PATH={user / 'bin'}")
    assert ("--check-timeout 30" in line, ".emrg" in line) == (True, False)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--scheduler", "at"], "write one of cron, launchd, systemd, windows"),
        (["--scheduler", "cron", "--on-problem", "a\n* * * * * b"], "control character"),
        (["--scheduler", "cron", "--env", "X=" + "x" * 1000], "cron takes 990"),
        (["--scheduler", "windows", "--on-problem", "%TZ%"], "would expand %TZ%"),
        (["--scheduler", "cron", "--tasks", "gone.yml"], "no such file"),
    ],
    ids=range(5),
)
def test_an_entry_that_could_not_work_is_refused(user, cli, words, said):
    result = cli("install", *words)
    assert (result.status, said in result.err, left_behind(user)) == (2, True, [])


def test_cron_keeps_other_lines_byte_for_byte_and_task_files_side_by_side(rig, user, cli):
    (user / "crontab").write_bytes(OTHERS + b"\n")
    (second := rig.home / "second.yml").write_text("[]")
    cli("install", "--scheduler", "cron")
    first = (user / "crontab").read_bytes()
    cli("install", "--scheduler", "cron", "--tasks", second)
    both = (user / "crontab").read_bytes()
    cli("install", "--scheduler", "cron")
    assert ((user / "crontab").read_bytes(), both.count(b"* * * * * ")) == (both, 2)
    cli("uninstall", "--scheduler", "cron", "--tasks", second)
    assert (user / "crontab").read_bytes() == first
    cli("uninstall", "--scheduler", "cron")
    assert (user / "crontab").read_bytes() == OTHERS + b"\n"


def test_cron_ends_an_unfinished_last_line_first(user, cli):
    (user / "crontab").write_bytes(OTHERS)
    cli("install", "--scheduler", "cron")
    assert (user / "crontab").read_bytes().startswith(OTHERS + b"\n* * * * * ")


def test_a_crontab_that_cannot_be_read_is_not_overwritten(user, cli):
    (user / "crontab").write_bytes(OTHERS)
    (user / "system.refuses").write_text("-l")
    assert cli("install", "--scheduler", "cron").status == 1
    assert (user / "crontab").read_bytes() == OTHERS


@posix_only
@pytest.mark.parametrize(
    "as_cron_reads",
    [lambda line: line.replace("\\%", "%"), lambda line: line.partition("#")[0]],
    ids=["vixie", "busybox"],
)
def test_a_cron_line_gives_the_shell_each_word_as_text(as_cron_reads):
    argv = (sys.executable, "-c", "import sys; print(ascii(sys.argv[1:]))", *AWKWARD)
    line = SCHEDULERS["cron"].render(Entry("emrg-tick", argv))["crontab"]
    assert not re.search(r"(?<!\\)%|\\\\", line)
    command = as_cron_reads(line.removeprefix("* * * * * "))
    assert programs.run("sh", "-c", command).stdout == ascii(AWKWARD) + "\n"


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
@pytest.mark.parametrize("folder", ["plain", "it's 100% $中 文"])
def test_the_systemd_units_verify_and_hold_the_settings_that_matter(user, folder):
    (program := user / folder).symlink_to(sys.executable)
    SCHEDULERS["systemd"].install(Entry("emrg-tick", (str(program), *AWKWARD)))
    units = sorted((user / ".config" / "systemd" / "user").iterdir())
    done = programs.run("systemd-analyze", "verify", *units)
    assert (done.returncode, "emrg-tick" in done.stderr) == (0, False)
    text = "".join(unit.read_text("utf-8") for unit in units)
    for setting in (
        "KillMode=process",
        "AccuracySec=1s",
        "OnCalendar=*-*-* *:*:00 UTC",
        '"%%h$$HOME$${X}"',
    ):
        assert setting in text
    assert calls(user)[-2:] == [
        ["systemctl", "--user", "enable", "--now", "emrg-tick.timer"],
        ["loginctl", "--no-ask-password", "enable-linger"],
    ]


def test_the_plist_holds_the_settings_that_matter(user):
    SCHEDULERS["launchd"].install(Entry("emrg-tick", ("python", *AWKWARD)))
    path = user / "Library" / "LaunchAgents" / "emrg-tick.plist"
    agent = plistlib.loads(path.read_bytes())
    assert (agent["AbandonProcessGroup"], agent["ProgramArguments"][1:]) == (True, AWKWARD)
    assert agent["ProcessType"] == "Interactive"
    assert agent["StartCalendarInterval"] == [{"Minute": minute} for minute in range(60)]
    assert re.fullmatch(r"launchctl bootstrap gui/\d+", " ".join(calls(user)[-1][:3]))
    assert calls(user)[-1][3] == str(path)


def test_the_task_scheduler_xml_holds_the_settings_that_matter(user):
    SCHEDULERS["windows"].install(Entry("emrg-tick", ("C:\\A & B\\python.exe", "中 文")))
    *argv, path = calls(user)[-1]
    assert argv == ["schtasks", "/Create", "/F", "/TN", "emrg-tick", "/XML"]
    task = ElementTree.parse(path)
    expected = {
        "Interval": "PT1M",
        "LogonType": "InteractiveToken",
        "MultipleInstancesPolicy": "Parallel",
        "DisallowStartIfOnBatteries": "false",
        "StopIfGoingOnBatteries": "false",
        "ExecutionTimeLimit": "PT0S",
        "Command": '"C:\\A & B\\pythonw.exe"',
        "Arguments": '"中 文"',
    }
    assert {name: task.findtext(f".//{{*}}{name}") for name in expected} == expected


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has these two to choose from")
def test_linux_uses_cron_without_a_user_manager_and_keeps_one_entry(user, cli):
    (user / "system.refuses").write_text("show-environment")
    entry = cli("install", "--json").json
    (user / "system.refuses").unlink()
    assert (entry["scheduler"], cli("install", "--print", "--json").json["scheduler"]) == (
        "cron",
    ) * 2
    assert cli("install", "--print", "--json", "--tasks", "another").json["scheduler"] == "systemd"
    cli("install", "--scheduler", "systemd")
    assert (cli("uninstall", "--json").json["removed"], (user / "crontab").exists()) == (
        ["systemd"],
        False,
    )


@pytest.mark.parametrize(
    ("name", "refused", "words"),
    [
        ("systemd", "is-active", "not active"),
        ("systemd", "loginctl", "enable-linger"),
        ("launchd", "print", "logged in at the screen"),
        ("windows", "/Query", "missing or disabled"),
    ],
)
def test_install_says_if_the_entry_will_not_run(user, cli, name, refused, words):
    (user / "system.refuses").write_text(refused)
    assert words in cli("install", "--scheduler", name).err


@pytest.mark.parametrize("name", ["systemd", "launchd", "windows"])
def test_a_damaged_entry_can_still_be_replaced_or_removed(cli, name):
    for command in ("install", "uninstall"):
        for path in cli("install", "--scheduler", name, "--json").json["entry"]:
            with open(path, "w") as file:
                file.write("<damaged")
        assert cli(command, "--scheduler", name).status == 0
    assert not os.path.exists(path)


def test_a_scheduler_that_refuses_or_is_missing_is_a_failure(user, cli):
    (user / "system.refuses").write_text("/Create")
    assert "refused" in cli("install", "--scheduler", "windows").err
    os.environ["PATH"] = str(user)
    said = cli("install", "--scheduler", "launchd")
    assert (said.status, "cannot run launchctl" in said.err) == (1, True)


@pytest.mark.parametrize(
    ("name", "refused"), [("systemd", "enable"), ("launchd", "bootstrap"), ("windows", "/Create")]
)
def test_an_install_that_is_refused_leaves_nothing_behind(user, cli, name, refused):
    (user / "system.refuses").write_text(refused)
    assert (cli("install", "--scheduler", name).status, left_behind(user)) == (1, [])


@posix_only
@pytest.mark.parametrize("name", SCHEDULERS)
def test_the_entry_of_a_linked_task_file_is_found_after_its_target_changes(rig, cli, name):
    for target in ("first.yml", "second.yml"):
        (rig.home / target).write_text("[]")
        rig.file.unlink()
        rig.file.symlink_to(target)
        cli("install", "--scheduler", name)
    cli("install", "--scheduler", name, "--tasks", rig.home / "first.yml")
    assert len(SCHEDULERS[name].entries()) == 2
    assert cli("uninstall", "--scheduler", name, "--json").json["removed"] == [name]
    (argv,) = SCHEDULERS[name].entries().values()
    assert str(rig.home / "first.yml") in argv


@posix_only
def test_a_folder_that_lasts_only_as_long_as_the_shell_is_resolved_or_named(user, cli):
    (user / "node" / "bin").mkdir(parents=True)
    (user / "fnm_multishells").mkdir()
    (user / "fnm_multishells" / "1").symlink_to(user / "node")
    os.environ["PATH"] += f":{user}/fnm_multishells/1/bin:{user}/fnm_multishells/2/bin"
    said = cli("install", "--json")
    assert f":{user.resolve()}/node/bin:" in said.json["argv"][-1]
    assert "fnm_multishells/2/bin on PATH will be gone" in said.err


@pytest.mark.parametrize("cache", ["uv/archive-v0/x1", "pipx/x1"])
def test_an_interpreter_in_a_cache_is_named(user, cli, monkeypatch, cache):
    monkeypatch.setattr(sys, "executable", str(user / ".cache" / cache / "bin" / "python"))
    assert "`uv tool install`" in cli("install").err


@posix_only
def test_lark_clis_variables_are_carried_and_what_may_be_secret_is_only_named(cli):
    os.environ.update(LARKSUITE_CLI_PROFILE="work", LARKSUITE_CLI_APP_SECRET="s3cret")
    os.environ.update(HTTPS_PROXY="http://me:s3cret@proxy")
    said = cli("install", "--json")
    assert "LARKSUITE_CLI_PROFILE=work" in said.json["argv"]
    assert ('--env HTTPS_PROXY="$HTTPS_PROXY"' in said.err, "s3cret" in said.words) == (True, False)


@posix_only
def test_installs_at_the_same_time_lose_no_entry(rig):
    files = [rig.home / f"{number}.yml" for number in range(6)]
    for file in files:
        file.write_text("[]")
    with ThreadPoolExecutor(len(files)) as pool:
        list(
            pool.map(
                lambda file: rig.installed("install", "--scheduler=cron", "--tasks", file), files
            )
        )
    assert len(SCHEDULERS["cron"].entries()) == len(files)


def test_a_crontab_that_did_not_take_the_entry_is_a_failure(cli, monkeypatch):
    monkeypatch.setattr("emrg_tick.schedulers.cron.require", lambda argv, stdin: None)
    assert "read back" in cli("install", "--scheduler", "cron").err


@pytest.mark.parametrize(("subsystem", "status"), [(2, 0), (3, 2)], ids=["window", "console"])
def test_a_launcher_that_would_open_a_console_is_refused(user, cli, monkeypatch, subsystem, status):
    header = b"MZ".ljust(60, b"\0") + bytes([64, 0, 0, 0]) + b"PE".ljust(92, b"\0")
    (user / "pythonw.exe").write_bytes(header + bytes([subsystem, 0]))
    monkeypatch.setattr(sys, "executable", str(user / "python.exe"))
    assert cli("install", "--scheduler", "windows").status == status


@posix_only
def test_schtasks_is_given_the_real_path_of_the_xml(user, cli):
    (user / "redirected").mkdir()
    (user / "emrg-tick").symlink_to("redirected")
    cli("install", "--scheduler", "windows")
    assert any("redirected" in call[-1] for call in calls(user) if "/Create" in call)


def test_commands_use_the_state_directory_of_the_installed_entry(rig, cli):
    elsewhere = "--state-dir", str(rig.home / "elsewhere")
    assert "No tick has ever run in" in cli("pause", "--dry-run").out
    cli("install", *elsewhere)
    cli("pause")
    assert rig.tick(0, *elsewhere)["inbox"]["action"] == "paused"
    assert (cli("--json").json["tasks"][0]["action"], rig.state_dir.exists()) == ("paused", False)


@programs.posix_only
def test_installing_again_names_each_option_that_goes_and_the_command_that_keeps_it(rig, cli):
    rig.task("run: x")
    options = ["--max-cost-per-day", "5", "--on-problem", "mail 'me $x'", "--env", "A=b c"]
    options += ["--ping-url", "https://example.com/s3cret"]
    first = cli("install", "--json", *options).json
    assert "would take --max-cost-per-day" in cli("install", "--dry-run").err
    said = cli("install", "--max-running", "2")
    assert "no longer has --max-cost-per-day, --on-problem, --ping-url, --env A;" in said.err
    assert "s3cret" not in said.words
    line = re.search("run `emrg-tick (install .*)`", said.err)[1]
    again = programs.run("sh", "-c", f"{shlex.quote(programs.command())} {line} --json")
    assert set(json.loads(again.stdout)["argv"]) == {*first["argv"], "--max-running", "2"}
    assert "no longer has" not in again.stderr
