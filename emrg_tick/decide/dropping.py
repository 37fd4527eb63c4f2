"""Telling of the items that a check has taken out of an inbox, so that they get no run."""

from collections import defaultdict

from emrg_tick.decide import failures, inboxes
from emrg_tick.decide.situation import Draft, Situation
from emrg_tick.model.event import MOST_IDS, EventKind
from emrg_tick.model.inbox import Inbox, Status, with_label
from emrg_tick.model.problems import one_off_problem
from emrg_tick.model.reading import Items
from emrg_tick.model.words import count, some_of


def report(draft: Draft, situation: Situation, name: str, before: Inbox, items: Items) -> Draft:
    """A task that is given no content is told only of those that a run has given back, or that
    waited in a place which it no longer watches."""
    task, when = situation.task, situation.task.when[name]
    gone = inboxes.dropped(before, draft.state.inbox(name))
    if gone and before.cold and when.traits.lists_all:
        draft = report_those_left_behind(draft, situation, name, len(gone))
    gone = {id: item for id, item in gone.items() if when.reply or item.is_given_back}
    reasons = {id: why for why, ids in items.left_out.items() for id in ids if id in gone}
    if when.is_confirmed and (lost := [gone[id].label for id in gone if id not in reasons]):
        draft = _report_loss(draft, situation, name, lost)
    if before.is_warm:
        unwanted = items.unwanted.items()
        reasons |= {id: why for id, why in unwanted if id in gone or id not in before.items}

    alike: dict[str, list[str]] = defaultdict(list)
    usual = "it no longer waits" if when.reply else "gone since a run gave it back"
    for id in (*gone, *(id for id in reasons if id not in gone)):
        why = f"left out: {reasons[id]}" if id in reasons else usual
        label = gone[id].label if id in gone else items.about[id].label
        alike[with_label(why, label) if len(alike) < MOST_IDS else why].append(id)
    for why, ids in alike.items():
        draft = draft.with_events(situation.event(EventKind.DROPPED, why, [name]).about(ids))

    if any(one.is_given_back and one.status is Status.WAITING for one in gone.values()):
        return failures.after_a_failed_item_went(draft, situation, name)
    return draft


def report_those_left_behind(draft: Draft, situation: Situation, name: str, number: int) -> Draft:
    left = count(number, situation.task.when[name].traits.noun)
    text = f"{name} now points at something else, so no run will start for {left} that waited"
    return draft.with_news(situation, name, "afresh", text)


def _report_loss(draft: Draft, situation: Situation, name: str, labels: list[str]) -> Draft:
    number = count(len(labels), situation.task.when[name].traits.noun)
    senders = list(dict.fromkeys(labels))
    text = (
        f"{number} from {some_of(senders, len(senders), most=5)} will get no run, because {name} "
        "has another account now, or because what it had saved was deleted"
    )
    return draft.with_problems(one_off_problem(situation.task.name, f"lost:{name}", text))
