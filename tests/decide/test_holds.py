from emrg_tick.decide.settle import apply_runs
from emrg_tick.model.run import Kind, Progress, Run, lost
from emrg_tick.model.state import Hold, State
from emrg_tick.model.task import Task


def test_a_wake_that_is_lost_before_its_first_turn_does_not_wait_for_the_limit_again():
    hold = Hold(Kind.LIMITED, 18_000, ("telegram",), 1, since=0, reset=18_000)
    wake = Run("wake", 18_060, has_turns=True)
    state = State(latest=Progress(wake), hold=hold)
    state, _ = apply_runs(Task("bot", "bot"), state, [Progress(wake, lost(18_120))], now=18_120)
    assert (state.result.kind, state.held_until) == (Kind.LOST, None)
