"""What happened in a simulation, a day at a time."""

from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from emrg_tick.cli import screen
from emrg_tick.model.event import VERDICTS, Event, EventKind
from emrg_tick.model.instants import Instant
from emrg_tick.model.outbox import ON_SUCCESS
from emrg_tick.model.words import clock, count, exact_duration, put_off, some_of
from emrg_tick.simulation.play import Played
from emrg_tick.simulation.scenario import TICKS


class Line(NamedTuple):
    at: Instant
    who: str
    # The word whose colour it takes.
    mood: str
    words: str


def timeline(played: Played) -> Iterator[screen.Part]:
    scenario = played.scenario
    lines = [*_of_script(played), *_of_history(played), *_of_problems(played)]
    lines.sort(key=lambda line: line.at)

    def moment(line: Line) -> datetime:
        return datetime.fromtimestamp(line.at, scenario.zone)

    for day, of_day in groupby(lines, lambda line: moment(line).strftime("%a %Y-%m-%d %z")):
        rows = (
            (
                f"{moment(line):%H:%M}",
                screen.text(f"+{exact_duration(line.at - scenario.start)}", "dim"),
                line.who,
                screen.state(line.mood, line.words),
            )
            for line in of_day
        )
        yield from ("", screen.text(day, "bold"), screen.Listing(rows, indent=2))


def _of_script(played: Played) -> Iterator[Line]:
    for arrival in played.scenario.arrivals:
        noun = played.sources[arrival.condition].traits.noun
        words = f"{count(arrival.number, noun)} {'arrives' if arrival.number == 1 else 'arrive'}"
        words += f" for {arrival.task}" if arrival.task else ""
        words += ", to fail every run" if arrival.is_bad else ""
        yield Line(arrival.at, arrival.condition, "", words)
    for outage in played.scenario.outages:
        until = clock(outage.until, outage.at, played.scenario.zone)
        words = f"stop until {until}" if outage.what == TICKS else f"is down until {until}"
        yield Line(outage.at, outage.what, "warning", words)
    for limit in played.scenario.limits:
        reset = clock(limit.reset, limit.at, played.scenario.zone)
        yield Line(limit.at, limit.task or "agent", "warning", f"has a usage limit until {reset}")


def _of_history(played: Played) -> Iterator[Line]:
    for event in played.events:
        if words := _describe(played, event):
            yield Line(
                event.at, event.task, "run" if words.startswith("runs") else event.kind, words
            )


def _describe(played: Played, event: Event) -> str | None:
    """None for what would only repeat another line."""
    causes, items = ", ".join(event.causes), some_of(event.ids, most=2, of=event.id_count)
    match event.kind:
        case EventKind.STARTED if event.ids and _is_given_items(played, event.task):
            return f"runs ({causes}) for {items}"
        case EventKind.STARTED:
            return f"runs ({causes})"
        case EventKind.ITEM_FAILED if event.until:
            until = clock(event.until, event.at, played.scenario.zone)
            return f"reports {items} as failed, to be tried again from {until}"
        case EventKind.UNDELIVERED if event.until:
            until = clock(event.until, event.at, played.scenario.zone)
            return f"fails to deliver an answer, and tries again at {until}"
        case EventKind.DELIVERED if any(one.what == ON_SUCCESS for one in played.scenario.outages):
            return "delivers an answer"
        case EventKind.HELD:
            return f"holds an answer for you: {event.detail}"
        case EventKind.SET_ASIDE:
            return f"sets {items} aside"
        case EventKind.AGAIN:
            return f"gives {items} {event.detail}"
        case EventKind.FAILED if event.until:
            return (
                f"is refused, and held until {clock(event.until, event.at, played.scenario.zone)}"
            )
        case EventKind.FAILED:
            return f"has failed: {event.detail}"
        case EventKind.DEFERRED:
            return f"is {put_off(event.detail)}"
        case EventKind.WITHDRAWN:
            return f"no longer waits to run ({causes}): {event.detail}"
        case EventKind.MISSED:
            return f"misses its slot: {event.detail}"
        case EventKind.UNKNOWN:
            return f"finds {causes} unknown"
        case EventKind.DISABLED:
            return "is disabled"
        case EventKind.PROBLEM:
            return f"has a problem: {event.detail}"
    if event.kind in VERDICTS and event.was == EventKind.UNKNOWN:
        return f"can check {causes} again"
    is_first_check = event.kind is EventKind.ABSENT and not event.was
    if is_first_check and played.sources[causes].arrived(event.task, 0, event.at):
        return f"finds {causes} absent; {event.detail}"
    return None


def _is_given_items(played: Played, name: str) -> bool:
    return any(task.items for task in played.tasks if task.name == name)


def _of_problems(played: Played) -> Iterator[Line]:
    """Failed runs and deliveries, unknown checks, items set aside and one-offs have rows."""
    told_topics = ("set aside", "usage limit", "undelivered", "outbox:")
    for at, problem in played.problems:
        is_told = problem.topic in ("run", *played.sources) or problem.topic.startswith(told_topics)
        if not problem.one_off and not is_told:
            text = problem.text.removeprefix(f'task "{problem.task}": ')
            yield Line(at, problem.task or "tick", "problem", f"has a problem: {text}")
