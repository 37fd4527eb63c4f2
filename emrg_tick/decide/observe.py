"""What a check found: what a condition's reading does to a task's state."""

from functools import partial

from emrg_tick.decide import inboxes, losses, queue, renumbering, self_waking
from emrg_tick.decide.check_times import is_due, needs_reading_again
from emrg_tick.decide.situation import Draft, Situation
from emrg_tick.model.event import EventKind
from emrg_tick.model.inbox import DONE, Finding, Inbox, LastCheck, Verdict
from emrg_tick.model.instants import Instant
from emrg_tick.model.problems import one_off_problem
from emrg_tick.model.reading import Items, Level, Reading, Unknown
from emrg_tick.model.run import OWN_CAUSES, Progress, Run
from emrg_tick.model.runner import RunnersCheck
from emrg_tick.model.state import State
from emrg_tick.model.task import When


def observe(draft: Draft, situation: Situation) -> Draft:
    """Take in the checks that the runner has made, then this tick's own readings."""
    task, state = situation.task, draft.state
    draft = _follow_removed_conditions(draft, situation)
    for name, when in task.when.items():
        if state.inbox(name).places != when.places:
            draft = _follow_places(draft, situation, name)
        if theirs := situation.runner.checks.get(name):
            draft = _follow_the_runners_check(draft, situation, name, theirs)
        if reading := situation.inputs.readings.get(name, {}).get(task.name):
            draft = _apply_reading(draft, situation, name, reading)
    return draft


def _follow_the_runners_check(
    draft: Draft, situation: Situation, name: str, theirs: RunnersCheck
) -> Draft:
    """It moves the condition's clock, and what it has seen wakes nothing."""
    inbox = draft.state.inbox(name)
    if theirs.seen is not None:
        unknown = {id: DONE for id in theirs.seen if id not in inbox.items}
        inbox = inbox.with_items(unknown)._replace(is_warm=True)
    if theirs.at and theirs.at > (inbox.checked or 0):
        inbox = inbox._replace(checked=theirs.at)
    if theirs.good:
        draft, good = losses.report_gap(draft, situation, name, theirs.good)
        return _keep_check(draft, situation, name, inbox, good)
    is_unchanged = inbox == draft.state.inbox(name)
    return draft if is_unchanged else draft.with_state(draft.state.with_inbox(name, inbox))


def _follow_removed_conditions(draft: Draft, situation: Situation) -> Draft:
    """Their causes go and their verdicts lapse. Their inboxes stay, in case they come back."""
    when = situation.task.when
    gone = [name for name in draft.state.requests if name not in (*OWN_CAUSES, *when)]
    draft = queue.withdraw(draft, situation, gone, "the condition is no longer in when")
    for name, inbox in draft.state.inboxes.items():
        if name not in when and (last := inbox.last_check) and not last.is_lapsed:
            event = situation.event(EventKind.UNCHECKED, "", [name])._replace(was=last.standing)
            lapsed = inbox._replace(last_check=last._replace(is_lapsed=True))
            draft = draft.with_events(event).with_state(draft.state.with_inbox(name, lapsed))
    return draft


def _follow_places(draft: Draft, situation: Situation, name: str) -> Draft:
    """While one place stays, so does the inbox, and the check is due at once. It also stays if the
    source lists all that exists, since another place may list the same items."""
    inbox, when = draft.state.inbox(name), situation.task.when[name]
    if set(places := when.places).isdisjoint(inbox.places) and not when.traits.lists_all:
        return _start_afresh(draft, situation, name)
    cold = tuple(place for place in places if place in inbox.cold or place not in inbox.places)
    inbox = inbox._replace(places=places, cold=cold, checked=None)
    return draft.with_state(draft.state.with_inbox(name, inbox))


def _start_afresh(draft: Draft, situation: Situation, name: str) -> Draft:
    when, why = situation.task.when[name], f"{name} now points at something else"
    if name in queue.causes(situation.task, draft.state):
        draft = queue.withdraw(draft, situation, [name], why)
    inbox = draft.state.inbox(name)
    if left := len(inbox.open_items.keys() - draft.state.taken(name)):
        draft = losses.report_those_left_behind(draft, situation, name, left)
    return draft.with_state(draft.state.with_inbox(name, Inbox(places=when.places)))


def _apply_reading(draft: Draft, situation: Situation, name: str, reading: Reading) -> Draft:
    task, state = situation.task, draft.state
    asked = min(situation.inputs.began, situation.now)
    # A poll made for this task counts, even if a newer daemon has just moved the clock.
    last = state.inbox(name).last_check
    is_taken_in = last and last.at == asked and f"{name}.at" not in state.set_back
    is_new_poll = task.when[name].traits.slow and not is_taken_in
    if is_new_poll or is_due(task, state, name, asked):
        draft, finding = _check(draft, situation, name, reading, asked)
    elif needs_reading_again(task, state, name, situation.now):
        draft, finding = _read_again(draft, situation, name, reading)
    else:
        return draft
    could_tell = finding.verdict is Verdict.ABSENT or (
        isinstance(reading, Items) and reading.unread
    )
    has_lapsed = could_tell and not draft.state.waiting(name)
    if has_lapsed and name in queue.causes(task, state):
        draft = queue.withdraw(draft, situation, [name], finding.reason)
    return draft.with_finding(name, finding)


def judge(
    state: State, name: str, reading: Reading, when: When, now: Instant
) -> tuple[Inbox, Finding]:
    inbox = state.inbox(name)
    if isinstance(reading, Items):
        return inboxes.receive(inbox, state.taken(name), reading, when, now)
    if not isinstance(reading, Level):
        return inbox, Finding(Verdict.UNKNOWN, reading.reason)
    if not reading.has_source and inbox.last_check and inbox.last_check.has_source:
        return inbox, Finding(
            Verdict.UNKNOWN, "its source was there at the last check, and has gone"
        )
    return inbox, Finding(Verdict.HOLDS if reading.holds else Verdict.ABSENT, reading.reason)


def _check(
    draft: Draft, situation: Situation, name: str, reading: Reading, asked: Instant
) -> tuple[Draft, Finding]:
    """The clock moves to `asked`, so that a slow answer does not delay the next check."""
    if isinstance(reading, Items):
        draft = _follow_renumbering(draft, situation, name, reading)
    before, now, when = draft.state.inbox(name), situation.now, situation.task.when[name]
    traits, (inbox, finding) = when.traits, judge(draft.state, name, reading, when, now)
    check = _as_check(before, reading, finding, asked)
    inbox = inbox._replace(checked=max(asked, inbox.checked or 0))
    if isinstance(reading, Items) and inboxes.has_warm_up_due(before, reading):
        draft = losses.report_late_warm_up(draft, situation, name, reading)
    else:
        draft, check = losses.report_gap(draft, situation, name, check)
    if isinstance(reading, Items) and inboxes.may_have_scrolled_past(before, reading):
        draft = losses.report_scrolling(draft, situation, name)
    draft = _keep_check(draft, situation, name, inbox, check)
    if isinstance(reading, Items) and (traits.lists_all or when.reply):
        draft = losses.report_dropped(draft, situation, name, before, reading)
    state = draft.state.with_count(f"check.{name}.{finding.verdict}")
    if isinstance(reading, Items):
        state = self_waking.follow_check(state, name, reading)
    # Items that wait are a cause by themselves, and a level has none.
    if traits.is_level and finding.verdict is Verdict.HOLDS and not situation.runner.busy:
        state = queue.add(state, name, now)
    return draft.with_state(state), finding


def _follow_renumbering(draft: Draft, situation: Situation, name: str, items: Items) -> Draft:
    """The run in progress gets the new ids too, so that a failure gives the right items back."""
    state, traits = draft.state, situation.task.when[name].traits
    if not traits.renumbers or not (before := state.inbox(name)).is_warm:
        return draft
    found = renumbering.follow(before, items)

    def renumbered(run: Run) -> Run:
        held = tuple(found.new_ids[id] for id in run.items.get(name, ()) if id in found.new_ids)
        return run._replace(items=run.items | {name: held}) if name in run.items else run

    if state.open_run and before.epoch != items.epoch:
        turns = tuple(map(renumbered, state.turns))
        state = state._replace(latest=Progress(renumbered(state.open_run)), turns=turns)
    draft = draft.with_state(state.with_inbox(name, found.inbox))
    return losses.report_renumbering(draft, situation, name, found)


def _as_check(inbox: Inbox, reading: Reading, finding: Finding, asked: Instant) -> LastCheck:
    verdict, reason = finding
    before = inbox.last_check or LastCheck(verdict, reason, asked)
    holds_since = (before.holds_since or asked) if verdict is Verdict.HOLDS else None
    if isinstance(reading, Unknown) or verdict is Verdict.UNKNOWN:
        # What the last good check knew is carried along.
        return LastCheck(
            verdict,
            reason,
            asked,
            last_good=before.last_good,
            unknown_since=before.unknown_since or asked,
            since=before.since,
            digest=before.digest,
            wakes=before.wakes,
            calls=before.calls,
        )
    good = partial(LastCheck, verdict, reason, asked, last_good=asked, holds_since=holds_since)
    if isinstance(reading, Items):
        return good(
            since=reading.since, calls=reading.calls, rest=reading.rest, warning=reading.warning
        )
    return good(
        digest=reading.digest,
        wakes=before.wakes if reading.digest and reading.digest == before.digest else 0,
        has_source=reading.has_source,
        warning=reading.warning,
        flaw=reading.flaw,
        flaw_stays=bool(reading.flaw and before.flaw),
    )


def _keep_check(
    draft: Draft, situation: Situation, name: str, inbox: Inbox, check: LastCheck
) -> Draft:
    """Keep the inbox, with this as its last check. The history is told if the verdict changed."""
    was = inbox.last_check.standing if inbox.last_check else ""
    if was != check.verdict:
        event = situation.event(EventKind(check.verdict), check.reason, [name])
        draft = draft.with_events(event._replace(was=was))
    return draft.with_state(draft.state.with_inbox(name, inbox._replace(last_check=check)))


def _read_again(
    draft: Draft, situation: Situation, name: str, reading: Reading
) -> tuple[Draft, Finding]:
    """Just before a late hand-over. It is no check, so it moves no clock and is not kept."""
    task = situation.task
    _, finding = judge(draft.state, name, reading, task.when[name], situation.now)
    if finding.verdict is Verdict.UNKNOWN:
        text = f"{name} is unknown, so its trigger stands: {finding.reason}"
        draft = draft.with_problems(one_off_problem(task.name, f"again:{name}", text))
    return draft, finding
