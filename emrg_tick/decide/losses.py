"""Telling of items that will get no run: those that a check has dropped or passed over, and those
that it may have missed."""

from collections import defaultdict

from emrg_tick.decide import failures, inboxes
from emrg_tick.decide.renumbering import Renumbered
from emrg_tick.decide.situation import Situation, SoFar
from emrg_tick.model.event import MOST_IDS, EventKind
from emrg_tick.model.inbox import Inbox, LastCheck, Status, Verdict, with_label
from emrg_tick.model.instants import SLACK
from emrg_tick.model.reading import Items
from emrg_tick.model.words import count, duration, some_of


def report_dropped(
    so_far: SoFar, situation: Situation, name: str, before: Inbox, items: Items
) -> SoFar:
    """A task that is given no content is told only of those that a run has given back, or that
    waited in a place which it no longer watches."""
    when = situation.task.when[name]
    gone = inboxes.dropped(before, so_far.state.inbox(name))
    if gone and before.cold and when.traits.lists_all:
        so_far = report_those_left_behind(so_far, situation, name, len(gone))
    gone = {id: item for id, item in gone.items() if when.reply or item.is_given_back}
    reasons = {id: why for why, ids in items.left_out.items() for id in ids if id in gone}
    if when.is_confirmed and (lost := [gone[id].label for id in gone if id not in reasons]):
        so_far = _report_loss(so_far, situation, name, lost)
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
        so_far = so_far.with_events(situation.event(EventKind.DROPPED, why, [name]).about(ids))

    failed = {
        id: one for id, one in gone.items() if one.is_given_back and one.status is Status.WAITING
    }
    return failures.after_failed_items_went(so_far, situation, name, failed) if failed else so_far


def report_those_left_behind(so_far: SoFar, situation: Situation, name: str, number: int) -> SoFar:
    left = count(number, situation.task.when[name].traits.noun)
    text = f"{name} now points at something else, so no run will start for {left} that waited"
    return so_far.with_news(situation, name, "afresh", text)


def _report_loss(so_far: SoFar, situation: Situation, name: str, labels: list[str]) -> SoFar:
    number = count(len(labels), situation.task.when[name].traits.noun)
    senders = list(dict.fromkeys(labels))
    text = (
        f"{number} from {some_of(senders, most=5)} will get no run, because {name} "
        "has another account now, or because what it had saved was deleted"
    )
    return so_far.with_news(situation, name, "lost", text)


def report_gap(
    so_far: SoFar, situation: Situation, name: str, check: LastCheck
) -> tuple[SoFar, LastCheck]:
    """Also returns the check, with the gap in it if items fell out of reach."""
    inbox, reach = so_far.state.inbox(name), situation.task.when[name].traits.reach
    last_good = inbox.last_check.last_good if inbox.last_check else inbox.checked
    if not reach or not last_good or check.verdict is Verdict.UNKNOWN:
        return so_far, check
    if (gap := round(check.at - last_good)) <= reach + SLACK:
        return so_far, check
    check = check._replace(gap=gap)
    event = situation.event(EventKind.PROBLEM, describe_gap(situation, name, check), [name])
    return so_far.with_events(event), check


def describe_gap(situation: Situation, name: str, check: LastCheck) -> str:
    traits = situation.task.when[name].traits
    reach = traits.reach or 0
    return (
        f"{name} had no good poll for {duration(check.gap)}, and a poll reaches back "
        f"{reach // 3600} hours; look for {traits.noun}s from before "
        f"{situation.clock(check.at - reach)} yourself"
    )


def report_late_warm_up(so_far: SoFar, situation: Situation, name: str, items: Items) -> SoFar:
    """After failed checks or damage, what a warm-up passes over may be new."""
    inbox, traits = so_far.state.inbox(name), situation.task.when[name].traits
    if not inbox.is_warm:
        passed_over = len(set(items.ids) - inbox.pending.keys())
        is_late = bool(inbox.last_check or so_far.state.lost_at)
    else:
        passed_over = len(inboxes.in_cold_places(inbox, items))
        is_late = bool((last := inbox.last_check) and (last.unknown_since or last.warning))
    if not (traits.warms_up and is_late and passed_over):
        return so_far
    text = f"a late warm-up of {name} {_describe_passing_over(situation, name, passed_over)}"
    return so_far.with_news(situation, name, "warm-up", text)


def _describe_passing_over(situation: Situation, name: str, number: int) -> str:
    task = situation.task
    advice = (
        f"to work them off, run `emrg-tick items {task.name} --again passed-over`"
        if task.items
        else f"if any is unanswered, run `emrg-tick trigger {task.name}`"
    )
    return f"passed over {count(number, task.when[name].traits.noun)}; {advice}"


def report_scrolling(so_far: SoFar, situation: Situation, name: str) -> SoFar:
    text = (
        f"{name} lists nothing that its last check saw, so some "
        f"{situation.task.when[name].traits.noun}s may have been missed in between; look for them "
        "yourself, and lower `every`"
    )
    return so_far.with_news(situation, name, "gap", text)


def report_renumbering(so_far: SoFar, situation: Situation, name: str, found: Renumbered) -> SoFar:
    if found.passed_over:
        harm = f"the check {_describe_passing_over(situation, name, found.passed_over)}"
    elif found.lost:
        harm = (
            f"{count(found.lost, situation.task.when[name].traits.noun)} that no run had finished "
            "could not be found again; any that is listed again runs as a new one"
        )
    else:
        return so_far
    text = f"{name} has numbered its items anew, and {harm}"
    return so_far.with_news(situation, name, "renumbered", text)
