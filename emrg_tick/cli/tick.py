"""The plain command: run one tick, and say what it did."""

from contextlib import suppress
from typing import Any

from emrg_tick import alerts, cadence, idle
from emrg_tick.cli import output
from emrg_tick.decide import checks
from emrg_tick.decide.decision import Action, Decision
from emrg_tick.instants import SLACK, Instant, iso_seconds
from emrg_tick.problems import Failure, Problem
from emrg_tick.report import Report
from emrg_tick.settings import Settings
from emrg_tick.state.files import Contended
from emrg_tick.state.folder import Folder
from emrg_tick.state.model import MANUAL
from emrg_tick.tick import tick
from emrg_tick.words import clock, count
from emrg_tick.world import real_world


def run(settings: Settings) -> int:
    # Taken first: if anything changes during the tick, the note will not match it.
    premises = idle.premises(settings.given, settings.clock())
    settings.export()
    world = real_world(settings)
    report, shown, next_alert = alerts.tell(settings, world.folder, tick(world))
    if report.complete and not settings.dry_run:
        _leave_note(world.folder, report, next_alert, premises)
    show(settings, report, shown)
    return report.status


def _leave_note(folder: Folder, report: Report, next_alert: Instant, premises: str) -> None:
    until = min([next_alert, *(decision.quiet_until for decision in report.decisions)]) - SLACK
    # Without a note the next tick is a full one, which is never wrong.
    with suppress(OSError, Failure, Contended), folder.writing():
        sure = folder.undisturbed() and not report.problems
        idle.leave(str(folder.path), report.now, until if sure else 0, premises)


def show(settings: Settings, report: Report, problems: list[Problem]) -> None:
    if settings.json:
        output.emit_json(as_json(report, settings.dry_run))
    elif settings.dry_run or settings.verbose:
        from emrg_tick.cli import explain

        explain.show(report, settings.dry_run)
        explain.show_problems(problems)
        return
    elif not settings.quiet:
        _summarise(report)
    for problem in problems:
        output.complain(problem.text)


def _summarise(report: Report) -> None:
    told = [d for d in report.decisions if _is_worth_a_line(d, report.now)]
    for decision in told:
        verb = "started" if decision.delivered else "queued"
        causes = ", ".join(decision.causes)
        output.say(f"{decision.name}: {verb} ({causes}): {decision.reason}")
    if told or not output.on_terminal() or not report.decisions:
        return
    coming = [(d.next_run, d.name) for d in report.decisions if d.next_run]
    line = f"Nothing to do for {count(len(report.decisions), 'task')}."
    if not report.complete:
        line = "This tick stopped early." if report.problems else "Another tick is at work."
    elif coming:
        line += f" Next: {min(coming)[1]} at {clock(min(coming)[0], report.now)}."
    output.say(line)


def _is_worth_a_line(decision: Decision, now: Instant) -> bool:
    """A trigger that is only waiting for its floor is told of once, when it is queued."""
    fresh = any(found >= now for found in decision.state.causes.values())
    return fresh or decision.action is Action.RUN or MANUAL in decision.causes


def as_json(report: Report, dry_run: bool) -> dict[str, Any]:
    return {
        "now": iso_seconds(report.now),
        "dry_run": dry_run,
        "problems": [problem.text for problem in report.problems],
        "tasks": [_task_json(decision, report.now) for decision in report.decisions],
    }


def _task_json(decision: Decision, now: Instant) -> dict[str, Any]:
    waiting = "queued" if decision.state.trigger else None
    return {
        "name": decision.name,
        "action": decision.action,
        "causes": list(decision.causes),
        "trigger": "delivered" if decision.delivered else waiting,
        "reason": decision.reason,
        "interval": cadence.in_force(decision.task, now)[0] if decision.task else None,
        "next_run": iso_seconds(decision.next_run),
        "conditions": {
            name: {"verdict": verdict, "reason": reason}
            for name, (verdict, reason) in conditions(decision, now).items()
        },
    }


def conditions(decision: Decision, now: Instant) -> dict[str, tuple[str, str]]:
    """Each condition's verdict and reason in this tick, which is `skipped` if it was not read."""
    told = {}
    for name in decision.task.when if decision.task else ():
        assert decision.task
        at = checks.next_check(decision.task, decision.state, name, now)
        if finding := decision.findings.get(name):
            told[name] = str(finding.verdict), finding.reason
        elif decision.action in (Action.PAUSED, Action.DISABLED):
            told[name] = "skipped", f"not checked while the task is {decision.action}"
        else:
            told[name] = "skipped", f"next check at {clock(max(at, now), now)}"
    return told
