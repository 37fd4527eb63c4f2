"""A tick as its JSON has it."""

from collections import Counter
from typing import Any

from emrg_tick.decide import batches, cadence, check_times, outbox
from emrg_tick.engine.journal import Report
from emrg_tick.model.decision import Decision
from emrg_tick.model.inbox import Status
from emrg_tick.model.instants import NEVER, Instant, iso_seconds
from emrg_tick.model.words import clock


def as_json(report: Report, dry_run: bool) -> dict[str, Any]:
    return {
        "now": iso_seconds(report.now),
        "dry_run": dry_run,
        "problems": [problem.text for problem in report.problems],
        "tasks": [task_json(decision, report.now) for decision in report.decisions],
    }


def task_json(decision: Decision, now: Instant) -> dict[str, Any]:
    interval = cadence.in_force(decision.task, now)[0] if decision.task else NEVER
    waiting = "queued" if decision.state.trigger else None
    return {
        "name": decision.name,
        "action": decision.action,
        "causes": list(decision.causes),
        "trigger": "delivered" if decision.hand_over else waiting,
        "reason": decision.reason,
        "interval": None if interval == NEVER else interval,
        "next_run": iso_seconds(decision.next_run),
        "items": item_counts(decision),
        "outbox": outbox_counts(decision),
        "conditions": {
            name: {"verdict": verdict, "reason": reason}
            for name, (verdict, reason) in conditions(decision, now).items()
        },
    }


def item_counts(decision: Decision) -> dict[str, int]:
    tally = batches.tally(decision.task, decision.state) if decision.task else Counter()
    return {one.value: tally[one] for one in (Status.WAITING, Status.TAKEN, Status.SET_ASIDE)}


def outbox_counts(decision: Decision) -> dict[str, int]:
    waiting = len(outbox.waiting(decision.state))
    return {"waiting": waiting, "held": len(decision.state.outbox) - waiting}


def conditions(decision: Decision, now: Instant) -> dict[str, tuple[str, str]]:
    """Each condition's verdict and reason in this tick, which is `skipped` if it was not read."""
    told = {}
    for name in decision.task.when if decision.task else ():
        assert decision.task
        at = check_times.next_check(decision.task, decision.state, name, now)
        if finding := decision.findings.get(name):
            told[name] = str(finding.verdict), finding.reason
        elif not decision.is_checked:
            told[name] = "skipped", f"not checked while the task is {decision.action}"
        else:
            told[name] = "skipped", f"next check at {clock(max(at, now), now)}"
    return told
