"""What a command is given: `env`, `env_file` and `stdin`, and a way back to its own task file."""

import json
import os
import subprocess
import sys

import psutil
import pytest

from emrg_tick.model.problems import Failure
from emrg_tick.runners.command import env_file
from tests.fakes import programs
from tests.fakes.programs import posix_only, supervisor_of, until

SECRET = "sk-made-up-0123456789"
DUMP = (
    "import json, os, sys; json.dump({**os.environ, 'stdin': sys.stdin.read()},"
    "open(os.environ['EMRG_TICK_TASK'] + '.got', 'w'))"
)
DUMPER = json.dumps([sys.executable, "-S", "-c", DUMP])


def given(folder, task="inbox"):
    return json.loads((folder / f"{task}.got").read_text())


def test_env_beats_env_file_and_paths_start_at_the_task_file(real, user):
    (real.home / "sub").mkdir()
    (real.home / "prompt.md").write_text("Do it.")
    (user / "keys").write_text("A=file\nB=file\n")
    real.task(f"run: {DUMPER}, cwd: sub, stdin: prompt.md, env_file: ~/keys, env: {{B: 010}}")
    real.tick(0, "--wait")
    got = given(real.home / "sub")
    assert (got["A"], got["B"], got["stdin"]) == ("file", "010", "Do it.")
    assert got["PWD"] == str(real.home / "sub")


NO_ATTACHMENTS = "CLAUDE_CODE_DISABLE_ATTACHMENTS"


@pytest.mark.parametrize(
    ("fields", "value"),
    [
        ("when: {files: {path: '*.txt'}}", "1"),
        ("when: {rant: 60, feishu: 60}, env_file: keys", "1"),
        (f"when: {{feishu: 60}}, env: {{{NO_ATTACHMENTS}: 0}}", "0"),
        ("when: {rant: 60}", None),
    ],
)
def test_attachments_are_off_where_strangers_can_write_unless_env_says_so(real, fields, value):
    (real.home / "keys").write_text(f"{NO_ATTACHMENTS}=0\n")
    real.task(f"run: {DUMPER}, {fields}")
    real.tick(0, "--wait")
    assert given(real.home).get(NO_ATTACHMENTS) == value


def test_a_program_is_found_under_the_home_and_on_the_tasks_own_path(real, user):
    program = programs.stand_in(user, "agent", "agent.py")
    path = json.dumps(f"{user}{os.pathsep}{os.environ['PATH']}")
    real.write(f"""
        - {{name: a, run: [~/{program.name}]}}
        - {{name: b, run: [agent], env: {{PATH: {path}}}}}
    """)
    assert real.tick(0, "--wait").problems == []
    assert [len(real.agent_runs(name)) for name in "ab"] == [1, 1]


@pytest.mark.parametrize(
    "data",
    [
        b"A=one two\nB=\n",
        b"\xef\xbb\xbfA=one two\r\n\r\nB=\r\n",
        "A=one two\r\nB=\r\n".encode("utf-16"),
        b"# keys\nexport A='one two'  # why\nB = \"\"",
    ],
)
def test_an_env_file_reads_the_same_however_it_was_typed(tmp_path, data):
    (tmp_path / "keys").write_bytes(data)
    assert env_file.read(str(tmp_path / "keys")) == {"A": "one two", "B": ""}


@pytest.mark.parametrize("line", [SECRET, f"KEY: {SECRET}", f'KEY="{SECRET}', f"KEY={SECRET}\0"])
def test_a_bad_line_is_named_by_its_number_and_never_quoted(tmp_path, line):
    (tmp_path / "keys").write_text(f"A=1\n\n{line}\n")
    with pytest.raises(
        Failure, match=r"^line 3 of env_file \S+ is not NAME=VALUE; mend or remove it$"
    ):
        env_file.read(str(tmp_path / "keys"))


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("A0=xx\n" + "".join(f"A{n + 1}=${{A{n}}}${{A{n}}}\n" for n in range(35)), 17),
        ("A=xx\n" + "A=${A}${A}\n" * 99, 17),
        (f"A={'x' * 100_000}\nB={'${A}' * 20_000}", 2),
        (f"A={'x' * 100_000}\n" + "".join(f"B{n}=${{A}}\n" for n in range(9999)), 11),
    ],
    ids=["doubling", "itself", "wide", "many"],
)
def test_an_env_file_that_expands_past_its_limit_is_refused_by_its_line(tmp_path, text, line):
    (tmp_path / "keys").write_text(text)
    with pytest.raises(Failure, match=rf"line {line} of env_file \S+keys.* which is the limit"):
        env_file.read(str(tmp_path / "keys"))


def test_a_value_expands_earlier_lines_before_the_environment(tmp_path):
    (tmp_path / "keys").write_text("A=${TZ}\nTZ=x\nB=${TZ}-${A}-${NONE:-y}-${NONE}")
    assert env_file.read(str(tmp_path / "keys")) == {"A": "UTC0", "TZ": "x", "B": "x-UTC0-y-"}


@pytest.mark.parametrize(
    ("line", "is_masked"),
    [
        *((f"{name}=hunter2", True) for name in ("API_KEY_2", "PGPASSWORD", "apiToken", "DB_PASS")),
        ("PIN=4711", True),
        ("PASSPHRASE=open sesame", True),
        ("WEBHOOK=https://example.com/T01/abc", True),
        ("DISABLE_TELEMETRY=1", False),
        ("USE_TOKEN=True", False),
        ("MAX_THINKING_TOKENS=500", False),
        ("TOKEN_LIMIT=500", False),
        ("AUTHOR=Ann", False),
        ("SHIPPING=free", False),
        ("MODEL=haiku", False),
        ("GREETING=Good morning, everyone", False),
    ],
)
def test_only_a_secret_is_masked(line, is_masked):
    name, value = line.split("=")
    assert env_file.secrets_among({name: value}) == [value] * is_masked


def test_a_plain_setting_does_not_spoil_an_answer(real, cli):
    (real.home / "keys").write_text(f"DISABLE_TELEMETRY=1\nDAYS=5\nKEY={SECRET}\n")
    real.task(f"env_file: keys, run: echo Take 1.5 tablets {SECRET}")
    real.tick(0, "--wait")
    assert cli("answers", "--json").json["answers"][0]["text"] == "Take 1.5 tablets ***"


@pytest.mark.parametrize("field", ["stdin", "env_file"])
def test_a_missing_file_is_named_loses_no_message_and_stops_no_other_task(real, field):
    real.write(f"""
        - {{name: inbox, interval: 9000, when: {{feishu: 60}}, {field}: needed, run: AGENT}}
        - {{name: other, interval: 60, run: AGENT}}
    """)
    (needed := real.home / "needed").touch()
    real.tick(0, "--wait")
    needed.unlink()
    real.message("om_1")
    result = real.tick(60, "--wait")
    assert (result.status, len(real.agent_runs("other")), real.seen()) == (1, 2, [])
    assert f"cannot read {field} {needed}" in result.said
    needed.touch()
    real.tick(120, "--wait")
    assert (len(real.agent_runs()), real.seen()) == (2, ["om_1"])


def test_no_value_of_env_file_is_in_the_state_an_alert_or_an_argv(real, cli):
    (real.home / "keys").write_text(f"KEY={SECRET}\n")
    leak = "import os, sys; sys.exit('refused ' + os.environ['KEY'])"
    real.write(f"""
        - {{name: leaky, env_file: keys, run: {json.dumps([sys.executable, "-c", leak])}}}
        - {{name: inbox, env_file: keys, run: AGENT}}
    """)
    (real.home / "hold").touch()
    real.tick()
    ((pid, _),) = until(real.agent_runs)
    command = psutil.Process(pid)
    supervisor = supervisor_of(pid)
    assert command.environ()["KEY"] == SECRET
    assert SECRET not in str([command.cmdline(), supervisor.cmdline(), supervisor.environ()])
    (real.home / "hold").unlink()
    real.settle()
    real.now += 60
    keep = "import sys; open('told', 'w').write(sys.stdin.read())"
    said = cli("--on-problem", subprocess.list2cmdline([sys.executable, "-c", keep]))
    told = (real.home / "told").read_text()
    assert "exit status 1: refused ***" in told
    holding = [path.name for path in real.state_dir.iterdir() if SECRET in path.read_text()]
    assert (holding, SECRET in said.words + told) == (["_leaky.log"], False)


def test_a_run_triggers_a_task_of_its_own_file_and_passes_no_secret_on(real, user):
    file, state = real.home / "work.yml", real.home / "elsewhere"
    (real.home / "keys").write_text(f"KEY={SECRET}\nTZ=CST-8\n")
    chain = json.dumps([programs.command(), "trigger", "second", "--wait"])
    stranger = json.dumps([programs.command(), "trigger", "stranger"])
    file.write_text(
        f"- {{name: first, env_file: keys, run: {chain}}}\n"
        f"- {{name: second, run: {DUMPER}}}\n"
        f"- {{name: third, run: {stranger}}}\n"
    )
    place = ("--tasks", file, "--state-dir", state)
    assert real.installed("trigger", "first", "--wait", *place).returncode == 0
    got = given(real.home, "second")
    assert ("KEY" in got, got["TZ"], (state / "_second.ledger.json").exists()) == (
        False,
        "UTC0",
        True,
    )
    # A name that the run's file lacks is looked for where it always was.
    assert str(user / ".emrg") in real.installed("trigger", "third", "--wait", *place).stderr


@posix_only
@pytest.mark.parametrize("words", [["trigger", "inbox"], []])
def test_a_run_started_by_hand_gets_the_entrys_variables(real, cli, words):
    real.task(f"run: {DUMPER}")
    cli("install", "--env", "A=entry", "--env", "B=entry")
    for name in "AB":
        del os.environ[name]
    os.environ["PATH"] += ":/only/here"
    assert real.installed(*words, "--wait", "--env", "B=hand").returncode == 0
    got = given(real.home)
    assert (got["A"], got["B"], got["PATH"].endswith(":/only/here")) == ("entry", "hand", True)


@pytest.mark.parametrize("name", ["PYTHONPATH", "PYTHONHOME", "PYTHONINSPECT"])
def test_a_variable_that_is_meant_for_the_run_does_not_reach_its_supervisors_python(real, name):
    project = real.home / "proj"
    project.mkdir()
    for module in ("json", "signal", "queue"):
        (project / f"{module}.py").write_text("raise SystemExit(9)")
    show = f"echo %{name}%" if os.name == "nt" else f"echo ${name}"
    real.task(f"run: '{show}'")
    said = real.installed("--env", f"{name}={project}", "--wait")
    assert (said.returncode, said.stderr) == (0, "")
    assert str(project) in (real.state_dir / "_inbox.log").read_text("utf-8")
