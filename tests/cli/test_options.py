import os

import pytest

from emrg_tick import options
from emrg_tick.__main__ import main
from emrg_tick.cli import app, tick


def located(*argv):
    return options.locate(options.split(list(map(str, argv)))[0])


def test_the_home_follows_a_newer_daemon_into_global(user):
    older, newer = user / ".emrg", user / ".emrg" / "global"
    newer.mkdir(parents=True)
    assert located() == (str(older), str(older / "tasks.yml"), str(older / "wake-state"))
    (newer / "tasks.yml").touch()
    assert located() == (str(newer), str(newer / "tasks.yml"), str(newer / "wake-state"))


def test_another_task_file_has_its_own_state_and_an_option_beats_a_variable(user):
    os.environ["EMRG_TICK_TASKS"] = str(user / "work.yml")
    assert located()[2] == str(user / "wake-state-work")
    assert located("--tasks=~/play.yaml")[2] == str(user / "wake-state-play")


def test_options_work_before_and_after_a_command():
    given, rest = options.split(["--json", "set", "--home", "h", "a", "--", "--quiet"])
    assert (given, rest) == ({"json": [""], "home": ["h"]}, ["set", "a", "--", "--quiet"])


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--tasks", "--dry-run"], "--tasks needs a value"),
        (["--check-timeout", "0"], "write seconds"),
        (["--check-timeout", "nan"], "write seconds"),
        (["--max-starts", "0"], "at least 1"),
        (["--daemon-url", "127.0.0.1:1"], "write a URL such as ws://"),
        (["--daemon-url", "ws://host:port"], "write a URL"),
        (["--ping-url", "file:///etc/passwd"], "write a URL such as http://"),
        (["--env", "PATH"], "write NAME=VALUE"),
        (["--quiet", "--verbose"], "contradict"),
        (["--dry-run=no"], "does not take a value"),
        (["--dryrun"], "--dry-run"),
        (["stats"], "No such command"),
        (["forecast", "--hours", "0"], "--hours"),
    ],
)
def test_bad_usage_is_explained_and_starts_nothing(rig, cli, words, said):
    rig.task("run: AGENT")
    result = cli(*words)
    assert (result.status, rig.state_dir.exists()) == (2, False)
    assert said in result.words


@pytest.mark.parametrize(
    ("now", "advice"),
    [("tomorrow", "write an instant such as"), ("1970-01-03T00:00Z", "are 1971 to 2899")],
)
def test_a_bad_instant_is_explained(capsys, now, advice):
    assert main(["--now", now]) == 2
    assert advice in capsys.readouterr().err


@pytest.mark.parametrize("words", [["--help"], ["history", "-h"]])
def test_help_works_with_a_bad_variable_and_shows_flags_as_flags(capsys, words):
    os.environ["EMRG_TICK_MAX_STARTS"] = "many"
    assert main(words) == 0
    out = capsys.readouterr().out
    assert ("--dry-run" in out, "bool" in out.lower()) == (True, False)


def test_a_ping_url_that_is_refused_is_not_quoted(capsys):
    assert main(["--ping-url", "htp://host/SECRET"]) == 2
    assert "SECRET" not in capsys.readouterr().err


@pytest.mark.parametrize("command", ["", *(name for _, name, _ in app.COMMANDS)])
def test_every_command_has_help_with_an_example(cli, command):
    said = cli(*command.split(), "--help")
    assert (said.status, f"Example: emrg-tick {command}" in said.words) == (0, True)


def test_an_error_under_json_is_still_one_object(cli):
    said = cli("status", "--json")
    assert (said.status, "no such file" in said.json["problems"][0]) == (2, True)


@pytest.mark.parametrize(
    ("error", "status", "words"),
    [
        (KeyError("x"), 1, "unexpected KeyError"),
        (KeyboardInterrupt(), 130, ""),
        (BrokenPipeError(), 1, ""),
    ],
)
def test_even_a_fault_of_its_own_gives_no_traceback(cli, monkeypatch, error, status, words):
    def fail(settings):
        raise error

    monkeypatch.delenv("EMRG_TICK_DEBUG")
    monkeypatch.setattr(tick, "run", fail)
    said = cli()
    assert (said.status, words in said.err, "Traceback" in said.err) == (status, True, False)
