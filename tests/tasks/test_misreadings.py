"""What a person typed and meant, where YAML, the shell or the calendar reads it otherwise."""

import json

import pytest

from tests.fakes.programs import posix_only


def check(rig, cli, text):
    rig.write(text)
    return cli("check", "--json").json


@posix_only
@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("./job.sh &>/dev/null", "&>"),
        ("./job.sh &>> log", "&>>"),
        ("a |& tee log", "|&"),
        ("cd x && source venv/bin/activate", "source"),
        ("[[ -f x ]] && y", "[["),
        ('[ "$a" == b ] && y', "=="),
        ("diff <(a) b", "<("),
        ("cat <<< hi", "<<<"),
        ("cp a.{txt,bak}", "{txt,bak}"),
        ("sleep $RANDOM; x", "$RANDOM"),
        ("set -o pipefail; a | b", "pipefail"),
        ("./job.sh >/dev/null 2>&1 &", None),
        ("bash -c 'a &>/dev/null'", None),
        ('claude -p "read the source, then [[ this ]]"', None),
        ("find . -exec x {} ';' # not &> this", None),
        ("echo ${A:-1} open source code", None),
        ("cat <<E\nsource &> x\nE", None),
    ],
)
@pytest.mark.parametrize("field", ["run", "on_success"])
def test_check_warns_of_what_only_bash_reads_so(rig, cli, field, line, words):
    warnings = check(rig, cli, json.dumps([{"name": "a", "run": "x", field: line}]))["warnings"]
    assert [words in one and "needs bash" in one for one in warnings] == [True] * bool(words)


@posix_only
@pytest.mark.parametrize(
    ("style", "lines", "words"),
    [
        (">", ["# nightly", "./job.sh"], "its comment hides what follows"),
        (">-", ["./job.sh # nightly", "--all"], "its comment hides what follows"),
        (">", ["./job.sh \\", "--all"], "a backslash at a line's end"),
        ("|", ["# ./job.sh"], "is only a comment"),
        ("|", ["#!/usr/bin/env python3", "print(1)"], "ignores its #! line"),
        ("|", ["#!/bin/sh", "# nightly", "./job.sh"], None),
        (">", ["./job.sh", "'#1' # nightly"], None),
    ],
)
def test_check_warns_of_a_block_that_runs_less_than_it_shows(rig, cli, style, lines, words):
    block = "".join(f"    {line}\n" for line in lines)
    warnings = check(rig, cli, f"- name: a\n  run: {style}\n{block}")["warnings"]
    assert [words in one for one in warnings] == [True] * bool(words)


@posix_only
@pytest.mark.parametrize(
    ("script", "words"),
    [
        (b"\n#!/bin/sh\necho", "is not its first two characters"),
        (b"  #!/bin/sh\necho", "is not its first two characters"),
        (b"# My job\n#!/bin/sh\necho", "is not its first two characters"),
        (b"!#/bin/sh\necho", "is not its first two characters"),
        (b"echo", "has no #! line"),
        ("#!/bin/sh\necho".encode("utf-16"), "is saved as UTF-16"),
    ],
)
def test_a_script_that_cannot_start_has_its_cause_named(real, cli, script, words):
    (real.home / "job").write_bytes(script)
    (real.home / "job").chmod(0o755)
    real.task("run: [./job]")
    assert words in real.tick().said and words in cli("doctor").words


@pytest.mark.parametrize(
    ("value", "is_doubtful"),
    [
        *((value, True) for value in ("'k9${x7}Qz'", "k9$x7Qz", '"k9$(x7)Qz"', "k9`x7`Qz")),
        *((value, True) for value in ("k9 Qz", "k9;Qz", "k9\\Qz", '"k9\\nQz"', "'k9\\\\Qz'")),
        *((value, True) for value in ("~/k9Qz", "k9'x'Qz", '"k9\\$Qz"')),
        *((value, False) for value in ("k9+/=Qz==", "'k9$x7 Qz'", '"${HOME}/k9 Qz"', "k9#Qz")),
        *((value, False) for value in ("k9Qz # costs $5", "${HOME}/k9Qz", "''", "'密 k9Qz'")),
    ],
)
def test_a_line_that_a_shell_reads_otherwise_is_named_and_never_shown(rig, cli, value, is_doubtful):
    (rig.home / "keys").write_text(f"A=1\n\nexport SECRET={value}\n", "utf-8")
    rig.task("run: AGENT, env_file: keys")
    for words in (cli("check").words, cli("doctor").words):
        assert ("a shell would read line 3 of env_file" in words) is is_doubtful
        assert "k9" not in words.replace(str(rig.home), "")


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("GB", ["Saturday and Sunday", "Easter Monday", "GB-ENG"]),
        ("HK", ["the weekend of HK is Sunday;", "optional holidays"]),
        ("IL", ["Friday and Saturday"]),
        ("DE", ["regional holidays", "DE-BW"]),
    ],
)
def test_check_says_what_a_country_leaves_out(rig, cli, code, words):
    rig.task(f"run: x, calendar: {code}, hours: {{days: workdays}}")
    (note,) = cli("check", "--json").json["notes"]
    assert [word for word in words if word not in note] == []


@pytest.mark.parametrize("code", ["TW", "RU", "HU"])
def test_a_country_that_has_years_with_no_make_up_days_raises_no_alarm(rig, code):
    rig.task(f"run: x, calendar: {code}, hours: {{days: workdays}}")
    assert rig.tick().problems == rig.tick(100 * 86400).problems == []


@pytest.mark.parametrize(
    ("line", "cure"),
    [
        ("cron: */5 * * * *", "begins with * needs quotes"),
        ("cron: * * * * *", "begins with * needs quotes"),
        ("cron: @daily", "begins with @ needs quotes"),
        ("when: {files: {path: *.pdf}}", "begins with * needs quotes"),
        ("confirm: STATUS: done", 'with ": " in it needs quotes'),
        ('schedule: "0 9 * * *"', "goes in the field cron"),
        ('schedule: ["0 9 * * *"]', "goes in the field cron"),
        ('schedule: {cron: "0 9 * * *"}', "goes in the field cron"),
        ('interval: "@daily"', "goes in the field cron"),
        ('when: "0 9 * * *"', "goes in the field cron"),
        ('run_at: "09:00"', 'write cron: "0 9 * * *"'),
        ('run_at: "09:00"\n  interval: 1d', 'write cron: "0 9 * * *"'),
    ],
)
def test_a_time_that_is_written_another_way_gets_its_cure(rig, cli, line, cure):
    assert cure in check(rig, cli, f"- name: a\n  run: x\n  {line}\n")["errors"][0]


@pytest.mark.parametrize("text", ["", "[]", "# Nothing yet."])
def test_simulate_says_that_the_task_file_is_empty(rig, cli, text):
    rig.write(text)
    (rig.home / "day.yml").write_text(
        "{start: 2026-10-26T08:00:00Z, length: 1d, expect: [{task: a, after: 0m}]}"
    )
    said = cli("simulate", rig.home / "day.yml")
    assert (said.status, "tasks.yml holds no tasks" in said.words) == (2, True)
