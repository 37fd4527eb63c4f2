"""The plain command: run one tick, and say what it did."""

from emrg_tick import idle
from emrg_tick.cli import output
from emrg_tick.cli.tick_json import as_json
from emrg_tick.decide import queue
from emrg_tick.engine.journal import Report
from emrg_tick.engine.tick import tick_and_alert
from emrg_tick.engine.world import read_clock, real_world
from emrg_tick.model.decision import Action, Decision
from emrg_tick.model.instants import Instant
from emrg_tick.model.problems import Problem
from emrg_tick.model.run import MANUAL
from emrg_tick.model.settings import Settings
from emrg_tick.model.words import clock, count
from emrg_tick.runners.command.environment import export


def run(settings: Settings) -> int:
    # Taken first: if anything changes during the tick, the note will not match it.
    fingerprint = idle.fingerprint(settings.given, read_clock(settings))
    export(settings.env)
    report, to_print, _ = tick_and_alert(real_world(settings), fingerprint)
    show(settings, report, to_print)
    return report.status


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
        verb = "queued"
        if decision.hand_over:
            verb = "could not start" if decision.hand_over.progress.result else "started"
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
    causes = queue.causes(decision.task, decision.state) if decision.task else {}
    fresh = any(found >= now for found in causes.values())
    return fresh or decision.action is Action.RUN or MANUAL in decision.causes
