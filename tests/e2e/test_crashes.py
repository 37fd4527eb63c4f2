"""A message leads to one run, and its answer to one delivery, wherever a process dies."""

import json
import pickle
import shutil
import subprocess
import sys
from itertools import count
from unittest import mock

import pytest

from emrg_tick.runners.command import launcher
from emrg_tick.runners.command.receipt import read_receipt
from emrg_tick.state import payloads
from emrg_tick.state.directory import StateDir
from tests.fakes import programs
from tests.fakes.crashes import DIED, crash, crash_at_every_fourth_step, wait_for_leftovers
from tests.fakes.rig import Rig
from tests.fakes.sources import Files


# On Windows, where a process starts slowly, one part runs.
@pytest.mark.parametrize("part", range(1 if programs.WINDOWS else 4))
@pytest.mark.parametrize(
    "failed_once",
    [False, True],
    ids=["new message", "given back"],
)
@pytest.mark.parametrize("runner", ["command", "emrgd"])
def test_a_message_leads_to_one_run_wherever_the_tick_dies(tmp_path, runner, failed_once, part):
    crash_at_every_fourth_step(tmp_path, part, runner, failed_once, "feishu")


NOTE_ITEMS = (
    "import os; open('given', 'ab').write(open(os.environ['EMRG_TICK_ITEMS'], 'rb').read())"
)


def backlog(home):
    """Three files wait, and a run takes two."""
    rig = Rig(home)
    rig.scripted, files = None, Files(rig)
    run = json.dumps([sys.executable, "-S", "-c", NOTE_ITEMS])
    rig.task(f"interval: never, when: {{{files.when()}}}, items: 2, run: {run}")
    return rig, [files.add() for _ in range(3)]


def given(rig):
    for _ in range(4):
        assert rig.tick(120).problems == []
        rig.settle()
    wait_for_leftovers(rig)
    lines = (rig.home / "given").read_text("utf-8").splitlines()
    return [json.loads(line)["files"] for line in lines]


@pytest.mark.parametrize("part", range(4))
def test_each_item_is_in_one_batch_wherever_the_tick_dies(tmp_path, part):
    rig, _ = backlog(tmp_path / "0")
    steps = crash(rig, 0, "--quiet").stdout.split()
    assert "subprocess.Popen" in steps
    for step in range(part + 1, len(steps) + 1, 4):
        rig, files = backlog(tmp_path / str(step))
        assert crash(rig, step, "--quiet").returncode == DIED or step > len(steps) - 3
        assert given(rig) == [files[:2], files[2:]], f"step {step}: {steps[step - 1]}"


@pytest.mark.parametrize(("option", "index"), [("--again", 0), ("--drop", 2)])
def test_items_makes_its_whole_change_or_none_wherever_it_dies(tmp_path, option, index):
    outcomes = set()
    for step in range(1, 100):
        rig, files = backlog(tmp_path / str(step))
        rig.tick()
        rig.settle()
        has_died = crash(rig, step, "items", "inbox", option, files[index]).returncode == DIED
        later = [file for batch in given(rig)[1:] for file in batch]
        outcomes.add(tuple(sorted(map(files.index, later))))
        if not has_died:
            break
    assert outcomes == {(2,), (0, 2) if option == "--again" else ()}


# It reports the first of its files as done and the second as failed, and then answers.
REPORTING = """
import json, os
open("ran", "a").write("x")
files = json.load(open(os.environ["EMRG_TICK_ITEMS"]))["files"]
with open(os.environ["EMRG_TICK_RESULTS"], "a") as results:
    for file, result in zip(files, ["done", "failed"]):
        print(json.dumps({"handle": file, "result": result}), file=results)
open("given", "a").write(json.dumps({"files": files}) + "\\n")
print("Done.")
"""
ANSWERING = "open('ran', 'a').write('x'); print('Done.')"
# This booking is there already, so making it changes nothing but the format.
NOTE, LEDGER = "Ask about the invoice.", "wake-state/_inbox.ledger.json"
DELIVERING = (
    "import os, sys; os.path.exists('down') and sys.exit(1); open('sent', 'a').write(input())"
)


def python(script):
    return json.dumps([sys.executable, "-S", "-c", script])


def answering(home):
    """A task whose trigger waits, and whose run has an answer for on_success."""
    rig = Rig(home)
    rig.scripted = None
    rig.task(f"interval: 1d, retry: 3, run: {python(ANSWERING)}, on_success: {python(DELIVERING)}")
    return rig


def with_a_failed_delivery(home):
    rig = answering(home)
    (home / "down").touch()
    rig.tick(0, "--wait")
    (home / "down").unlink()
    rig.now += 120
    return rig


def job_of_the_next_tick(rig):
    """Pickled. Its supervisor is not started, and the tick gets no reply."""
    with mock.patch.object(launcher, "launch", side_effect=TimeoutError) as launch:
        rig.tick()
    launch.assert_called_once()
    return pickle.dumps(launch.call_args.args[0])


def supervise_until(rig, step):
    """Runs the supervisor that the next tick starts, and kills it before its nth step."""
    (rig.home / "job").write_bytes(job_of_the_next_tick(rig))
    argv = [sys.executable, programs.FAKES / "crash.py", step, "--supervise", rig.home / "job"]
    return programs.run(*argv, env={"SCENE": str(rig.home)}).returncode


def text_of(path):
    return path.read_text() if path.exists() else ""


def fate_of_the_answer(rig):
    """Whether it is held, and how often it has arrived, once ticks have put things right."""
    wait_for_leftovers(rig)
    for _ in range(3):
        said = rig.tick(600, "--wait").said
    is_held = "is held: it may or may not have arrived" in said
    assert [entry.is_held for entry in rig.state().outbox] == [True] * is_held
    for entry in rig.state().outbox:
        assert payloads.read(StateDir(rig.state_dir), "inbox", entry).text == "Done."
    return is_held, text_of(rig.home / "sent").count("Done.")


def sweep(tmp_path, crash_at):
    """What `crash_at` returns for each step, until there is one that it does not die at."""
    outcomes = set()
    for step in count(1):
        status, outcome = crash_at(tmp_path / str(step), step)
        outcomes.add(outcome)
        if status != DIED:
            break
    return outcomes


# The answer has arrived once, or is held for a person. It is never lost, and never sent twice.
ARRIVED, HELD_UNSENT, HELD_THOUGH_SENT = (False, 1), (True, 0), (True, 1)


@programs.posix_only
def test_an_answer_is_neither_lost_nor_doubled_wherever_its_supervisor_dies(tmp_path):
    def crash_at(home, step):
        rig = answering(home)
        status = supervise_until(rig, step)
        receipt = read_receipt(StateDir(rig.state_dir), "inbox")
        fate = fate_of_the_answer(rig)
        # Only a run whose result was never saved can be repeated.
        assert text_of(home / "ran") == "x" or not receipt.progress.result, step
        return status, fate

    assert sweep(tmp_path, crash_at) == {ARRIVED, HELD_UNSENT, HELD_THOUGH_SENT}


@programs.posix_only
def test_an_answer_is_neither_lost_nor_doubled_wherever_its_sender_dies(tmp_path):
    def crash_at(home, step):
        rig = with_a_failed_delivery(home)
        return supervise_until(rig, step), (*fate_of_the_answer(rig), text_of(home / "ran"))

    fates = ARRIVED, HELD_UNSENT, HELD_THOUGH_SENT
    assert sweep(tmp_path, crash_at) == {(*fate, "x") for fate in fates}


def with_an_unsettled_answer(home):
    """Its supervisor has saved the result, and has got no further."""
    rig = answering(home)
    script = (
        "import pickle, sys; from emrg_tick.supervisor.__main__ import Supervisor as S;"
        "S.settle_and_send = lambda *_: None; S(pickle.load(sys.stdin.buffer)).supervise()"
    )
    subprocess.run([sys.executable, "-c", script], input=job_of_the_next_tick(rig), check=True)
    rig.now += 60
    return rig


@programs.posix_only
@pytest.mark.parametrize("scene", [with_a_failed_delivery, with_an_unsettled_answer])
def test_an_answer_arrives_once_wherever_the_tick_dies(tmp_path, scene):
    def crash_at(home, step):
        rig = scene(home)
        status = crash(rig, step, "--quiet").returncode
        return status, (*fate_of_the_answer(rig), text_of(home / "ran"))

    assert sweep(tmp_path, crash_at) == {(*ARRIVED, "x")}


@programs.posix_only
def test_what_a_run_has_reported_counts_wherever_its_supervisor_dies(tmp_path):
    def crash_at(home, step):
        rig = Rig(home)
        rig.scripted, source = None, Files(rig)
        rig.task(f"when: {{{source.when()}}}, items: 2, run: {python(REPORTING)}")
        first, second = source.add("a"), source.add("b")
        status = supervise_until(rig, step)
        wait_for_leftovers(rig)
        for _ in range(3):
            rig.tick(700, "--wait")
        batches = [json.loads(line)["files"] for line in text_of(home / "given").splitlines()]
        return status, (batches == [[first, second], [second]], len(rig.seen(condition="files")))

    assert sweep(tmp_path, crash_at) == {(True, 2)}


def test_the_state_of_a_release_stays_whole_wherever_its_migration_dies(tmp_path):
    def upgraded(home):
        rig = Rig(home)
        shutil.copytree(programs.ROOT / "tests/state/format-1-release-0.3", rig.state_dir)
        rig.write("- {name: inbox, when: {feishu: 60}, items: true, run: x}")
        rig.now += 480
        return rig

    before = upgraded(tmp_path / "before").state()

    def crash_at(home, step):
        rig = upgraded(home)
        status = crash(rig, step, "trigger", "inbox", "--at", "09:00", "--note", NOTE).returncode
        return status, (rig.state() == before, rig.world().store("inbox").damaged == {})

    assert sweep(tmp_path, crash_at) == {(True, True)}
    ledger = max(tmp_path.glob("[0-9]*"), key=lambda home: int(home.name)) / LEDGER
    assert json.loads(ledger.read_bytes())["version"] == 2
