"""A message leads to one run wherever the tick dies."""

import json
import sys
from unittest import mock

import pytest

from emrg_tick.model.run import Trigger
from emrg_tick.model.state import State
from emrg_tick.runners.command import launcher
from emrg_tick.runners.command.launcher import Reply, as_line
from emrg_tick.runners.command.receipt import read_receipt
from emrg_tick.state.directory import StateDir
from emrg_tick.state.store import TaskStore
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


def supervise_until(rig, step):
    """Runs the supervisor of a queued trigger by itself, and kills it before its nth step."""
    run = json.dumps([sys.executable, "-S", "-c", "open('ran', 'a').write('x'); print('Done.')"])
    then = json.dumps([sys.executable, "-S", "-c", "open('delivered', 'a').write(input())"])
    rig.task(f"interval: 1d, retry: 3, run: {run}, on_success: {then}")
    jobs = []
    with mock.patch.object(launcher, "launch", lambda job, *_: jobs.append(job) or Reply()):
        rig.tick()
    # The tick has recorded the start, which the supervisor would have come before.
    store = TaskStore(StateDir(rig.state_dir), "inbox")
    store.save(State(trigger=Trigger({"cadence": rig.now}, jobs[0].trigger_id)))
    (rig.home / "job").write_bytes(as_line(jobs[0]))
    argv = [sys.executable, programs.FAKES / "crash.py", step, "--supervise", rig.home / "job"]
    return programs.run(*argv, env={"SCENE": str(rig.home)}).returncode


@programs.posix_only
def test_a_good_run_is_never_repeated_wherever_its_supervisor_dies(tmp_path):
    outcomes = set()
    for step in range(1, 100):
        rig = Rig(tmp_path / str(step))
        rig.scripted = None
        status = supervise_until(rig, step)
        wait_for_leftovers(rig)
        receipt = read_receipt(StateDir(rig.state_dir), "inbox")
        for _ in range(3):
            said = rig.tick(600).said
            rig.settle()
        ran = (rig.home / "ran").read_text()
        deliveries = [path.read_text() for path in rig.home.glob("delivered")]
        is_in_doubt = "may not have been delivered" in said
        assert ran == "x" or not receipt.run.ended, step
        assert deliveries == ["Done."] or (is_in_doubt and not deliveries), step
        outcomes.add((is_in_doubt, len(deliveries)))
        if status != DIED:
            break
    assert outcomes == {(False, 1), (True, 0), (True, 1)}
