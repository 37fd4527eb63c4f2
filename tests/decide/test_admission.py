import pytest

from emrg_tick.decide.admission import Limits, admit
from emrg_tick.model.decision import Action, Decision
from emrg_tick.model.run import Trigger
from emrg_tick.model.state import State
from emrg_tick.model.task import Task


def ready(name, cause, found):
    return Decision(
        name, Action.RUN, "", State(Trigger({cause: found})), Task(name, name), (cause,)
    )


READY = [ready("late", "cadence", 30), ready("hand", "manual", 40), ready("early", "rant", 10)]


@pytest.mark.parametrize(
    ("started", "max_starts", "admitted"),
    [
        (0, None, ["early", "late", "hand"]),
        (0, 1, ["early", "hand"]),
        (1, 2, ["early", "hand"]),
        (2, 2, ["hand"]),
    ],
)
def test_the_longest_waiting_go_first_and_a_manual_trigger_always(started, max_starts, admitted):
    admission = admit(READY, started, {}, Limits(max_starts))
    assert [decision.name for decision in admission.admitted] == admitted
    held = {decision.name: why for decision, why, _ in admission.in_line}
    assert held == dict.fromkeys({"early", "late"} - set(admitted), f"--max-starts is {max_starts}")
