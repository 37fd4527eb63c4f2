from datetime import UTC

import pytest

from emrg_tick.decide import gates
from emrg_tick.decide.situation import Situation, TickInputs
from emrg_tick.model.instants import DAY, NEVER
from emrg_tick.model.pause import Pause
from emrg_tick.model.state import State, Streak
from tests.fakes.rig import START, parse, ran

(RECORD,) = parse("- {name: a, interval: 1000, max_wakes_per_day: 2, when: {rant: 100}, run: x}")
SITUATION = Situation(RECORD.task, START, TickInputs(START, zone=UTC))


@pytest.mark.parametrize(
    ("state", "after", "because"),
    [
        ({}, 100, "its floor is 1m 40s"),
        ({"streak": Streak(1, strikes=2)}, 200, "it backs off after 1 failed run"),
        ({"streak": Streak(3, strikes=2)}, 800, "it backs off after 3 failed runs"),
        ({"streak": Streak(3, strikes=1)}, 100, "its floor is 1m 40s"),
        ({"streak": Streak(99, strikes=2)}, 1000, "it backs off after 99 failed runs"),
        ({"wakes": (START,)}, 100, "its floor is 1m 40s"),
        ({"wakes": (START - 50, START)}, DAY - 50, "max_wakes_per_day is 2"),
        ({"wakes": (START - DAY + 9, START)}, 100, "its floor is 1m 40s"),
    ],
)
def test_a_wake_waits_for_the_gate_that_opens_last(state, after, because):
    gate = gates.last_closed(SITUATION, State(latest=ran(START), **state), "rant", START)
    assert gate == (START + after, because)


@pytest.mark.parametrize(
    ("pause", "gate"),
    [
        (None, None),
        (Pause(START), (NEVER, "paused until resumed")),
        (Pause(START, START + 60), (START + 60, "paused until 00:01")),
    ],
)
def test_a_pause_is_a_gate(pause, gate):
    assert gates.last_closed(SITUATION._replace(pause=pause), State(), "cadence", START) == gate
