import json
import os
import sys

import psutil
import pytest

from emrg_tick import options
from emrg_tick.engine.settings import resolve
from emrg_tick.model.runner import Busy
from emrg_tick.runners.command import launcher
from emrg_tick.runners.command import runner as command
from emrg_tick.state.directory import StateDir
from emrg_tick.system import processes
from tests.fakes.programs import WINDOWS, is_alive, posix_only, stand_in, supervisor_of, until

# Starts a process that leaves the family, then waits.
ESCAPIST = """
import subprocess, sys, time
sleeper = "import os, time; open('stray', 'w').write(str(os.getpid())); time.sleep(120)"
launch = f"import subprocess, sys; subprocess.Popen([sys.executable, '-c', {sleeper!r}], start_new_session=True)"
subprocess.run([sys.executable, "-c", launch])
time.sleep(120)
"""  # noqa: E501


def python(code, *arguments):
    return json.dumps([sys.executable, "-c", code, *arguments])


def finished(rig):
    """Tick, let the run end, and return its result and its log."""
    rig.tick()
    rig.settle()
    rig.tick(30)
    return rig.state().result, (rig.state_dir / "_inbox.log").read_bytes().decode()


def test_a_run_outlives_its_tick_and_is_never_doubled(real):
    real.task("interval: 60, run: AGENT")
    (real.home / "hold").touch()
    assert real.installed().stdout == "inbox: started (cadence): it has never run\n"
    ((pid, _),) = until(real.agent_runs)
    assert [result["inbox"]["action"] for result in real.minutes(3)] == ["busy"] * 3
    assert is_alive(pid)
    (real.home / "hold").unlink()
    real.settle()
    assert real.tick(60)["inbox"]["trigger"] == "delivered"
    real.settle()
    assert len({trigger for _, trigger in real.agent_runs()}) == 2


def test_the_environment_adds_the_task_and_the_trigger_and_nothing_about_the_cause(real):
    code = "import os; print(sorted(k for k in os.environ if k.startswith('EMRG_TICK_T')))"
    real.task(f"run: {python(code + '; print(dict(os.environ))')}")
    _, log = finished(real)
    assert "['EMRG_TICK_TASK', 'EMRG_TICK_TRIGGER_ID']" in log
    assert f"'EMRG_TICK_TRIGGER_ID': '{real.state().run.id}'" in log
    assert "cadence" not in log


TRICKY = ["a b", "$HOME; echo `x`", "&calc|more>x", 'say "hi" & exit', "^!", "end\\", ""]
SHOW = "import sys; print(ascii(sys.argv[1:]))"


def test_a_list_reaches_the_program_word_for_word(real):
    real.task(f"run: {python(SHOW, *TRICKY, '%PATH%', '中文')}")
    assert ascii([*TRICKY, "%PATH%", "中文"]) in finished(real)[1]


def test_a_launcher_is_found_by_its_bare_name_and_gets_its_words_as_text(real):
    script = real.home / "show.py"
    script.write_text(SHOW)
    stand_in(real.home, "launcher", script)
    os.environ["PATH"] += os.pathsep + str(real.home)
    real.task(f"run: {json.dumps(['launcher', *TRICKY])}")
    assert ascii(TRICKY) in finished(real)[1]


@pytest.mark.parametrize("word", ["one\ntwo", "5% %path%", "%PATH:~1%", "%cd%"])
def test_a_batch_file_is_refused_what_cmd_would_not_pass_on_as_text(word):
    with pytest.raises(OSError, match="cannot be given"):
        processes.windows_command(["agent.cmd", word], "")


def test_a_string_runs_in_the_shell_in_its_cwd(real):
    (real.home / "sub").mkdir()
    real.task("run: echo one> made && exit 4, cwd: sub")
    assert finished(real)[0].reason == "exit status 4"
    assert (real.home / "sub" / "made").exists()


@pytest.mark.parametrize(
    ("fields", "words"),
    [("run: [no-such-program]", "cannot start no-such-program"), ("run: x, cwd: gone", "gone")],
)
def test_a_command_that_cannot_start_is_a_failed_run(real, fields, words):
    real.task(f"{fields}, when: {{feishu: 60}}")
    result = real.tick()
    assert (result.status, real.state().streak.failures) == (1, 1)
    assert words in result.said


def test_the_time_out_ends_the_whole_tree(real):
    real.task(f"timeout: {12 if WINDOWS else 4}, run: {python(ESCAPIST)}")
    assert finished(real)[0].reason.startswith("timed out after")
    assert not is_alive(int((real.home / "stray").read_text()))


@posix_only
def test_a_signal_is_a_failure(real):
    real.task("run: kill -9 $$")
    assert finished(real)[0].reason == "killed by signal 9"


def test_the_log_is_bounded_and_keeps_the_end(real):
    real.task(f"""run: {python("print('x' * 5_000_000, end='the end')")}""")
    assert "the end\n--- exit status 0" in finished(real)[1]
    assert sum(path.stat().st_size for path in real.state_dir.glob("_inbox.log*")) <= 2 * 2**20


def test_a_killed_supervisor_gives_neither_two_copies_nor_a_blocked_task(real):
    real.task("interval: 9000, when: {feishu: 60}, run: AGENT")
    finished(real)
    (real.home / "hold").touch()
    real.message("om_1")
    real.tick(60)
    orphan, _ = until(lambda: real.agent_runs()[1:])[0]
    supervisor_of(orphan).kill()
    real.settle()
    real.tick(60, "--dry-run")
    assert is_alive(orphan)
    assert "it lost its supervisor" in real.tick().said
    assert (is_alive(orphan), real.seen()) == (False, [])
    assert real.tick(120)["inbox"]["trigger"] == "delivered"
    assert real.seen() == ["om_1"]


def test_a_run_whose_state_was_deleted_is_still_not_doubled(real):
    real.task("interval: 60, run: AGENT")
    (real.home / "hold").touch()
    real.tick()
    until(real.agent_runs)
    for path in real.state_dir.glob("_inbox.ledger.json*"):
        path.unlink()
    assert real.tick(60)["inbox"]["action"] == "busy"


def test_a_damaged_receipt_is_a_failed_run(real):
    real.task("run: AGENT")
    real.tick()
    real.settle()
    (real.state_dir / "_inbox.run.json").write_text("{")
    assert "failed" in real.tick(60).said


def test_a_supervisor_that_arrives_after_its_trigger_was_served_starts_nothing(real):
    real.task("run: AGENT")
    finished(real)
    settings = resolve(options.split(real.options)[0])
    runner = command.CommandRunner(settings, StateDir(real.state_dir))
    assert isinstance(runner.start(real.records()[0].task, real.state().run), Busy)
    assert len(real.agent_runs()) == 1


@pytest.mark.parametrize("fault", ["receipt", "interpreter", "module"])
def test_a_supervisor_that_cannot_work_starts_nothing_and_the_trigger_waits(
    real, monkeypatch, fault
):
    real.task("run: AGENT")
    if fault == "receipt":
        (real.state_dir / "_inbox.run.tmp").mkdir(parents=True)
    elif fault == "interpreter":
        monkeypatch.setattr(sys, "executable", str(real.home / "gone"))
    else:
        monkeypatch.setattr(launcher, "MODULE", "emrg_tick.model")
    result = real.tick()
    assert (result.status, result["inbox"]["trigger"], real.agent_runs()) == (1, "queued", [])
    assert "its supervisor did not start" in result.said


@posix_only
@pytest.mark.parametrize("mishap", ["os._exit(9)", "time.sleep(60)"])
@pytest.mark.parametrize(("fields", "options"), [("group: g", []), ("", ["--max-running", "1"])])
def test_no_rival_starts_beside_a_run_whose_supervisor_gave_no_reply(
    real, monkeypatch, mishap, fields, options
):
    (real.home / "mute.py").write_text(
        "import os, pickle, sys, time\n"
        "from emrg_tick.supervisor import __main__ as s\n"
        f"s.Supervisor.tell_the_tick = lambda *_: {mishap}\n"
        "s.Supervisor(pickle.load(sys.stdin.buffer)).supervise()\n"
    )
    os.environ["PYTHONPATH"] = str(real.home)
    monkeypatch.setattr(launcher, "MODULE", "mute")
    monkeypatch.setattr(launcher, "_START_SECONDS", 2)
    real.write("".join(f"- {{name: {name}, run: AGENT, {fields}}}\n" for name in "ab"))
    (real.home / "hold").touch()
    assert "its supervisor did not start: it gave no reply" in real.tick(0, *options).said
    ((pid, _),) = until(lambda: real.agent_runs("a"))
    assert not (real.state_dir / "_b.run.lock").exists()
    for parent in psutil.Process(pid).parents()[:1] if "sleep" in mishap else ():
        parent.kill()
    real.settle()
    monkeypatch.undo()
    real.tick(60, *options)
    assert (is_alive(pid), len(until(lambda: real.agent_runs("b")))) == (False, 1)


def test_output_past_the_limit_is_refused():
    endless = "import sys\nwhile True: sys.stdout.write('x' * 2**20)"
    with pytest.raises(OSError, match="more than 24 MB"):
        processes.call([sys.executable, "-c", endless], 100, os.environ)
