import pytest

from emrg_tick.decide import inboxes
from emrg_tick.decide.settle import apply_runs
from emrg_tick.model.inbox import DONE, Inbox, Item, Status
from emrg_tick.model.instants import DAY
from emrg_tick.model.reading import MAX_ITEMS, Items, Traits
from emrg_tick.model.run import Progress, Run
from emrg_tick.model.state import State
from emrg_tick.model.task import Task, When

PARCELS = When(60, Traits("parcel", slow=True))


def warm(**items):
    return Inbox(items=items, is_warm=True)


def found(at):
    return Item(Status.WAITING, at)


@pytest.mark.parametrize(
    ("inbox", "items", "verdict", "seen", "waiting"),
    [
        (Inbox(), Items(("a",)), "absent", ("a",), {}),
        (warm(a=DONE), Items(("a",)), "absent", ("a",), {}),
        (warm(a=DONE), Items(("a", "b")), "holds", ("a",), {"b": found(100)}),
        (warm(b=found(40)), Items(("b",)), "holds", (), {"b": found(40)}),
        (warm(b=found(40)), Items(()), "holds", (), {"b": found(40)}),
        (warm(a=DONE), Items(("a",), cut_off="cut"), "unknown", ("a",), {}),
        (warm(), Items(("a",), cut_off="cut"), "holds", (), {"a": found(100)}),
    ],
    ids=["warm-up", "seen", "new", "again", "out of reach", "cut off", "cut off and new"],
)
def test_what_a_source_holds_is_taken_in(inbox, items, verdict, seen, waiting):
    inbox, finding = inboxes.receive(inbox, (), items, PARCELS, now=100)
    closed = tuple(id for id, item in inbox.items.items() if item.is_closed)
    assert (finding.verdict, closed, inbox.pending) == (verdict, seen, waiting)


@pytest.mark.parametrize(("started", "taken"), [(9, ()), (10, ("a",)), (20, ("a", "b"))])
def test_a_daemons_round_claims_only_what_was_found_before_it(started, taken):
    task = Task("a", "a", when={"post": PARCELS})
    state = State(inboxes={"post": warm(old=DONE, a=found(10), b=found(20))})
    state, _ = apply_runs(task, state, [Progress(Run("theirs", started))], now=30)
    assert state.run.items.get("post", ()) == taken


def test_nothing_that_waits_is_trimmed_and_past_the_limit_the_check_is_unknown():
    inbox, finding = inboxes.receive(
        warm(), (), Items(tuple(map(str, range(MAX_ITEMS)))), PARCELS, 1
    )
    assert finding.verdict == "holds"
    inbox, finding = inboxes.receive(inbox, (), Items(("one more",)), PARCELS, 2)
    assert (finding.verdict, len(inbox.pending), "0" in inbox.pending) == (
        "unknown",
        MAX_ITEMS,
        True,
    )
    assert "100,000 parcels wait, which is the limit" in finding.reason


@pytest.mark.parametrize(("days", "verdict"), [(6, "absent"), (8, "holds")])
def test_a_done_id_is_kept_for_a_week_after_its_source_last_listed_it(days, verdict):
    inbox = warm(a=DONE)
    for now in (DAY, (1 + days) * DAY):
        inbox, _ = inboxes.receive(inbox, (), Items(()), PARCELS, now)
    assert inboxes.receive(inbox, (), Items(("a",)), PARCELS, 10 * DAY)[1].verdict == verdict
