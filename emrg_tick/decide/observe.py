"""What a check found: what a condition's reading does to a task's state."""

from functools import partial

from emrg_tick.decide import inboxes, losses, queue, renumbering, self_waking
from emrg_tick.decide.check_times import is_due, needs_reading_again
from emrg_tick.decide.situation import Situation, SoFar
from emrg_tick.model.event import EventKind
from emrg_tick.model.inbox import DONE, Finding, Inbox, LastCheck, Verdict
from emrg_tick.model.instants import Instant
from emrg_tick.model.problems import one_off_problem
from emrg_tick.model.reading import Items, Level, Reading, Unknown
from emrg_tick.model.run import OWN_CAUSES, Progress, Run
from emrg_tick.model.runner import RunnersCheck
from emrg_tick.model.state import State
from emrg_tick.model.task import When


def observe(so_far: SoFar, situation: Situation) -> SoFar:
    """Take in the checks that the runner has made, then this tick's own readings."""
    task, state = situation.task, so_far.state
    so_far = _follow_removed_conditions(so_far, situation)
    for name, when in task.when.items():
        if state.inbox(name).places != when.places:
            so_far = _follow_places(so_far, situation, name)
        if theirs := situation.runner.checks.get(name):
            so_far = _follow_the_runners_check(so_far, situation, name, theirs)
        if reading := situation.inputs.readings.get(name, {}).get(task.name):
            so_far = _apply_reading(so_far, situation, name, reading)
    return so_far


def _follow_the_runners_check(
    so_far: SoFar, situation: Situation, name: str, theirs: RunnersCheck
) -> SoFar:
    """It moves the condition's clock, and what it has seen wakes nothing."""
    inbox = so_far.state.inbox(name)
    if theirs.seen is not None:
        unknown = {id: DONE for id in theirs.seen if id not in inbox.items}
        inbox = inbox.with_items(unknown)._replace(is_warm=True)
    if theirs.at and theirs.at > (inbox.checked or 0):
        inbox = inbox._replace(checked=theirs.at)
    if theirs.good:
        so_far, good = losses.report_gap(so_far, situation, name, theirs.good)
        return _keep_check(so_far, situation, name, inbox, good)
    is_unchanged = inbox == so_far.state.inbox(name)
    return so_far if is_unchanged else so_far.with_state(so_far.state.with_inbox(name, inbox))


def _follow_removed_conditions(so_far: SoFar, situation: Situation) -> SoFar:
    """Their causes go and their verdicts lapse. Their inboxes stay, in case they come back."""
    when = situation.task.when
    gone = [name for name in so_far.state.requests if name not in (*OWN_CAUSES, *when)]
    so_far = queue.withdraw(so_far, situation, gone, "the condition is no longer in when")
    for name, inbox in so_far.state.inboxes.items():
        if name not in when and (last := inbox.last_check) and not last.is_lapsed:
            event = situation.event(EventKind.UNCHECKED, "", [name])._replace(was=last.standing)
            lapsed = inbox._replace(last_check=last._replace(is_lapsed=True))
            so_far = so_far.with_events(event).with_state(so_far.state.with_inbox(name, lapsed))
    return so_far


def _follow_places(so_far: SoFar, situation: Situation, name: str) -> SoFar:
    """While one place stays, so does the inbox, and the check is due at once. It also stays if the
    source lists all that exists, since another place may list the same items."""
    inbox, when = so_far.state.inbox(name), situation.task.when[name]
    if set(places := when.places).isdisjoint(inbox.places) and not when.traits.lists_all:
        return _start_afresh(so_far, situation, name)
    cold = tuple(place for place in places if place in inbox.cold or place not in inbox.places)
    inbox = inbox._replace(places=places, cold=cold, checked=None)
    return so_far.with_state(so_far.state.with_inbox(name, inbox))


def _start_afresh(so_far: SoFar, situation: Situation, name: str) -> SoFar:
    when, why = situation.task.when[name], f"{name} now points at something else"
    if name in queue.causes(situation.task, so_far.state):
        so_far = queue.withdraw(so_far, situation, [name], why)
    inbox = so_far.state.inbox(name)
    if left := len(inbox.open_items.keys() - so_far.state.taken(name)):
        so_far = losses.report_those_left_behind(so_far, situation, name, left)
    return so_far.with_state(so_far.state.with_inbox(name, Inbox(places=when.places)))


def _apply_reading(so_far: SoFar, situation: Situation, name: str, reading: Reading) -> SoFar:
    task, state = situation.task, so_far.state
    asked = min(situation.inputs.began, situation.now)
    # A poll made for this task counts, even if a newer daemon has just moved the clock.
    last = state.inbox(name).last_check
    is_taken_in = last and last.at == asked and f"{name}.at" not in state.set_back
    is_new_poll = task.when[name].traits.slow and not is_taken_in
    if is_new_poll or is_due(task, state, name, asked):
        so_far, finding = _check(so_far, situation, name, reading, asked)
    elif needs_reading_again(task, state, name, situation.now):
        so_far, finding = _read_again(so_far, situation, name, reading)
    else:
        return so_far
    could_tell = finding.verdict is Verdict.ABSENT or (
        isinstance(reading, Items) and reading.unread
    )
    has_lapsed = could_tell and not so_far.state.waiting(name)
    if has_lapsed and name in queue.causes(task, state):
        so_far = queue.withdraw(so_far, situation, [name], finding.reason)
    return so_far.with_finding(name, finding)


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
    so_far: SoFar, situation: Situation, name: str, reading: Reading, asked: Instant
) -> tuple[SoFar, Finding]:
    """The clock moves to `asked`, so that a slow answer does not delay the next check."""
    if isinstance(reading, Items):
        so_far = _follow_renumbering(so_far, situation, name, reading)
    before, now, when = so_far.state.inbox(name), situation.now, situation.task.when[name]
    traits, (inbox, finding) = when.traits, judge(so_far.state, name, reading, when, now)
    check = _as_check(before, reading, finding, asked)
    inbox = inbox._replace(checked=max(asked, inbox.checked or 0))
    if isinstance(reading, Items) and inboxes.has_warm_up_due(before, reading):
        so_far = losses.report_late_warm_up(so_far, situation, name, reading)
    else:
        so_far, check = losses.report_gap(so_far, situation, name, check)
    if isinstance(reading, Items) and inboxes.may_have_scrolled_past(before, reading):
        so_far = losses.report_scrolling(so_far, situation, name)
    so_far = _keep_check(so_far, situation, name, inbox, check)
    if isinstance(reading, Items) and (traits.lists_all or when.reply):
        so_far = losses.report_dropped(so_far, situation, name, before, reading)
    state = so_far.state.with_count(f"check.{name}.{finding.verdict}")
    if isinstance(reading, Items):
        state = self_waking.follow_check(state, name, reading)
    # Items that wait are a cause by themselves, and a level has none.
    if traits.is_level and finding.verdict is Verdict.HOLDS and not situation.runner.busy:
        state = queue.add(state, name, now)
    return so_far.with_state(state), finding


def _follow_renumbering(so_far: SoFar, situation: Situation, name: str, items: Items) -> SoFar:
    """The run in progress gets the new ids too, so that a failure gives the right items back."""
    state, traits = so_far.state, situation.task.when[name].traits
    if not traits.renumbers or not (before := state.inbox(name)).is_warm:
        return so_far
    found = renumbering.follow(before, items)

    def renumbered(run: Run) -> Run:
        held = tuple(found.new_ids[id] for id in run.items.get(name, ()) if id in found.new_ids)
        return run._replace(items=run.items | {name: held}) if name in run.items else run

    if state.open_run and before.epoch != items.epoch:
        turns = tuple(map(renumbered, state.turns))
        state = state._replace(latest=Progress(renumbered(state.open_run)), turns=turns)
    so_far = so_far.with_state(state.with_inbox(name, found.inbox))
    return losses.report_renumbering(so_far, situation, name, found)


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
    so_far: SoFar, situation: Situation, name: str, inbox: Inbox, check: LastCheck
) -> SoFar:
    """Keep the inbox, with this as its last check. The history is told if the verdict changed."""
    was = inbox.last_check.standing if inbox.last_check else ""
    if was != check.verdict:
        event = situation.event(EventKind(check.verdict), check.reason, [name])
        so_far = so_far.with_events(event._replace(was=was))
    return so_far.with_state(so_far.state.with_inbox(name, inbox._replace(last_check=check)))


def _read_again(
    so_far: SoFar, situation: Situation, name: str, reading: Reading
) -> tuple[SoFar, Finding]:
    """Just before a late hand-over. It is no check, so it moves no clock and is not kept."""
    task = situation.task
    _, finding = judge(so_far.state, name, reading, task.when[name], situation.now)
    if finding.verdict is Verdict.UNKNOWN:
        text = f"{name} is unknown, so its trigger stands: {finding.reason}"
        so_far = so_far.with_problems(one_off_problem(task.name, f"again:{name}", text))
    return so_far, finding
