from emrg_tick.decide.settle import apply_runs, end_turn
from emrg_tick.model.run import Kind, Progress, Result, Run, lost
from emrg_tick.model.state import Hold, State
from emrg_tick.model.task import Task


def test_a_wake_that_is_lost_before_its_first_turn_does_not_wait_for_the_limit_again():
    hold = Hold(Kind.LIMITED, 18_000, ("telegram",), 1, since=0, reset=18_000)
    wake = Run("wake", 18_060, has_turns=True)
    state = State(latest=Progress(wake), hold=hold)
    state, _ = apply_runs(Task("bot", "bot"), state, [Progress(wake, lost(18_120))], now=18_120)
    assert (state.result.kind, state.held_until) == (Kind.LOST, None)


def test_a_limit_that_one_turn_meets_ends_at_its_reset_however_long_the_other_turns_take():
    task, wake = Task("bot", "bot"), Run("wake", 1000, has_turns=True)
    turn = Run("turn", 1000, ("telegram",), conversation="chat")
    refused = Result(Kind.LIMITED, 1010, reset=5000)
    state, _ = end_turn(task, State(latest=Progress(wake), turns=(turn,)), turn, refused, now=1010)
    state, _ = apply_runs(task, state, [Progress(wake, Result(Kind.SUCCEEDED, 1600))], now=1600)
    assert state.held_until == 5060
