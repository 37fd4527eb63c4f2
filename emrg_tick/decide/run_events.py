"""The rows of the history that tell of a run: its start, its end, and what became of its items."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from emrg_tick.decide.attempts import Ending
from emrg_tick.decide.batches import InboxItem
from emrg_tick.model.event import MOST_IDS, Event, EventKind
from emrg_tick.model.inbox import Item, Status, with_label
from emrg_tick.model.run import MANUAL, Answer, Result, Run, Usage, handles_of
from emrg_tick.model.state import Cost, Hold, State
from emrg_tick.model.task import Task
from emrg_tick.model.words import duration, some_of


def of_start(task: str, before: State, run: Run) -> Event:
    ids = [(name, id) for name, taken in run.items.items() for id in taken]
    items = [before.inbox(name).items.get(id) for name, id in ids]
    found = [item and item.found for item in items[:MOST_IDS]]
    # A level has no ids, and waits from when it became a cause.
    found += [before.requests.get(name) for name in run.causes if name in before.inboxes]
    waits = tuple(round(max(0, run.started - at), 3) for at in found[:MOST_IDS] if at)
    sender = before.trigger and MANUAL in run.causes and before.trigger.sent_by
    detail = f"triggered by {sender}" if sender else ""
    if senders := _senders(items):
        detail = "; ".join(filter(None, (detail, f"from {senders}")))
    event = Event(run.started, task, EventKind.STARTED, detail, run.causes, waits=waits)
    event = event._replace(run_id=run.id) if run.conversation else event
    return event.about([id for _, id in ids])


def _senders(items: Iterable[Item | None]) -> str:
    return some_of({item.label: None for item in items if item and item.label}, most=3)


def of_end(run: Run, ending: Ending, seconds: float, cost: Cost | None, hold: Hold | None) -> Event:
    result = ending.result
    return Event(
        result.ended,
        ending.task.name,
        EventKind.SUCCEEDED if result.is_success else EventKind.FAILED,
        result.reason or _describe_success(ending, seconds),
        run.causes,
        seconds,
        usage=result.usage,
        estimated_cost=cost.usd if cost and cost.is_estimate else None,
        run_id=run.id,
        result=result.kind,
        items_done=len(ending.done),
        until=hold.until if hold else None,
        answer=_answer_of(run, ending, seconds),
    )


def _describe_success(ending: Ending, seconds: float) -> str:
    done, size = len(ending.done), len(ending.items)
    share = f", and did {done:,} of its {size:,} items" if done < size else ""
    silence = ", and had nothing to send" if ending.result.is_silent else ""
    return f"took {duration(seconds)}{share}{silence}"


def _answer_of(run: Run, ending: Ending, seconds: float) -> Answer:
    result, handles = ending.result, handles_of(run.items)
    return Answer(
        run.id,
        run.started,
        seconds,
        failure=result.reason,
        cost_usd=result.usage.cost_usd,
        session=result.session,
        text=result.answer,
        items=tuple(handles[:MOST_IDS]),
        item_count=len(handles),
        senders=_senders(one.item for one in ending.items),
        conversation=run.conversation,
        left_out=result.left_out,
        is_silent=result.is_silent,
    )


def of_no_work(task: Task, run: Run, result: Result) -> Event:
    detail = "no item was left for it, so nothing was started"
    end = Event(result.ended, task.name, EventKind.SUCCEEDED, detail, run.causes, 0.0, Usage(0.0))
    return end._replace(run_id=run.id, result=result.kind, items_done=0)


def of_dropped_items(task: Task, result: Result, items: list[InboxItem]) -> Iterator[Event]:
    """For those that had gone when their content was fetched."""
    alike = defaultdict(list)
    for name, id, item in items:
        alike[name, with_label(result.skipped[name][id].reason, item.label)].append(id)
    for (name, why), ids in alike.items():
        yield Event(result.ended, task.name, EventKind.DROPPED, why, (name,)).about(ids)


def of_failed_items(task: Task, result: Result, items: list[InboxItem]) -> Iterator[Event]:
    """For those that are set aside or were reported as failed. Items that are alike share a row."""
    alike = defaultdict(list)
    for name, id, item in items:
        reason = with_label(item.attempts.reason, item.label)
        until = None if name in task.when and task.when[name].is_collected else item.not_before
        if item.status is Status.SET_ASIDE:
            alike[EventKind.SET_ASIDE, name, reason, until].append(id)
        elif item.not_before:
            alike[EventKind.ITEM_FAILED, name, reason, until].append(id)
    for (kind, name, reason, until), ids in alike.items():
        event = Event(result.ended, task.name, kind, reason, (name,), until=until)
        yield event.about(ids)
