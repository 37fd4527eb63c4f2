import pytest

from emrg_tick.decide import inboxes
from emrg_tick.model.inbox import Inbox
from emrg_tick.model.reading import Items, Traits


@pytest.mark.parametrize(
    ("inbox", "items", "verdict", "seen", "waiting"),
    [
        (Inbox(), Items(("a",)), "absent", ("a",), {}),
        (Inbox(seen=("a",)), Items(("a",)), "absent", ("a",), {}),
        (Inbox(seen=("a",)), Items(("a", "b")), "holds", ("a",), {"b": 100}),
        (Inbox(seen=(), waiting={"b": 40}), Items(("b",)), "holds", (), {"b": 40}),
        (Inbox(seen=(), waiting={"b": 40}), Items(()), "holds", (), {"b": 40}),
        (Inbox(seen=("a",)), Items(("a",), cut_off="cut"), "unknown", ("a",), {}),
        (Inbox(seen=()), Items(("a",), cut_off="cut"), "holds", (), {"a": 100}),
    ],
    ids=["warm-up", "seen", "new", "again", "out of reach", "cut off", "cut off and new"],
)
def test_what_a_source_holds_is_taken_in(inbox, items, verdict, seen, waiting):
    inbox, finding = inboxes.receive(inbox, items, Traits("parcel", slow=True), now=100)
    assert (finding.verdict, inbox.seen, inbox.waiting) == (verdict, seen, waiting)


@pytest.mark.parametrize(("started", "taken"), [(9, ()), (10, ("a",)), (20, ("a", "b"))])
def test_a_run_claims_only_what_was_found_before_it(started, taken):
    inbox, claimed = inboxes.claim(Inbox(seen=("old",), waiting={"a": 10, "b": 20}), started)
    assert (claimed, inbox.seen) == (taken, ("old", *taken))
    assert inbox.waiting.keys() == {"a", "b"} - set(taken)


def test_giving_back_undoes_a_claim():
    before = Inbox(seen=("old",), waiting={"a": 10})
    claimed, taken = inboxes.claim(before, 10)
    assert inboxes.give_back(claimed, taken, 10) == before._replace(given_back=("a",))
