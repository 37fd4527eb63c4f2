"""One decision at a time: values in, and values out."""

import ast
from datetime import UTC
from zoneinfo import ZoneInfo

import pytest

from emrg_tick.conditions import CONDITIONS
from emrg_tick.decide import stamps
from emrg_tick.decide.due import decide
from emrg_tick.decide.situation import Situation, TickInputs
from emrg_tick.model.inbox import Inbox
from emrg_tick.model.pause import Pause
from emrg_tick.model.reading import Items, Traits, Unknown
from emrg_tick.model.run import Usage
from emrg_tick.model.runner import DueTime, RunnerStatus
from emrg_tick.model.state import State
from emrg_tick.model.task import Task, When
from emrg_tick.runners import RUNNERS
from tests.fakes.programs import ROOT
from tests.fakes.rig import START, ran

TASK = Task("a", "a", interval=3600, when={"post": When(300, Traits("parcel", slow=True))}, run="x")
WARM = {"post": Inbox(is_warm=True)}
NEW = Items(("p1",))


def decided(since_run, reading=None, zone=UTC, manual=None, **situation):
    readings = {"post": {"a": reading}} if reading else {}
    inputs = TickInputs(START, readings, manual, zone)
    state = State(latest=ran(START - since_run), inboxes=WARM)
    return decide(Situation(TASK, START, inputs, **situation), state)


@pytest.mark.parametrize(
    ("since_run", "more", "action", "causes", "ready"),
    [
        (3594, {}, "wait", (), False),
        (3595, {}, "run", ("cadence",), True),
        (300, {"reading": NEW}, "run", ("post",), True),
        (200, {"reading": NEW}, "wait", ("post",), False),
        (3600, {"reading": NEW}, "run", ("cadence", "post"), True),
        (300, {"reading": Unknown("down")}, "wait", (), False),
        (3600, {"reading": Unknown("down")}, "run", ("cadence",), True),
        (1, {"manual": "a"}, "run", ("manual",), True),
        (300, {"reading": NEW, "runner": RunnerStatus(busy=True)}, "busy", (), False),
        (3600, {"runner": RunnerStatus(unavailable="away")}, "run", ("cadence",), False),
        (
            3600,
            {"runner": RunnerStatus(cadence=DueTime(False, "not yet", START + 9))},
            "wait",
            (),
            False,
        ),
        (3600, {"reading": NEW, "pause": Pause(START)}, "paused", (), False),
    ],
)
def test_a_situation_leads_to_its_action(since_run, more, action, causes, ready):
    decision = decided(since_run, **more)
    assert (decision.action, decision.causes, decision.ready) == (action, causes, ready)


def test_times_are_put_into_words_in_the_zone_that_is_given():
    reason = decided(0, NEW, ZoneInfo("Asia/Shanghai")).reason
    assert reason == "1 new parcel needs you; the wake is put off until 08:05: its floor is 5m"


def test_only_stamps_are_pulled_back():
    state, ahead = stamps.correct(State(latest=ran(200, 300, usage=Usage(500))), now=100)
    assert (ahead, state.latest) == (300, ran(100, 100, usage=Usage(500)))


def test_the_rules_name_no_condition_and_no_runner():
    """A rule that treated one apart would have to hold its name as a string."""
    trees = [ast.parse(path.read_bytes()) for path in ROOT.glob("emrg_tick/decide/*.py")]
    nodes = (node for tree in trees for node in ast.walk(tree))
    constants = {node.value for node in nodes if isinstance(node, ast.Constant)}
    assert "failed" in constants and constants.isdisjoint([*CONDITIONS, *RUNNERS])
