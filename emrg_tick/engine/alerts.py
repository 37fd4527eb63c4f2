"""Being told: which problems to print under --quiet, the notifier, and the ping."""

import os
from contextlib import ExitStack, suppress
from typing import NamedTuple

from emrg_tick.decide.alerts import DueAlerts, due_alerts, has_passed, is_ripe, next_alert
from emrg_tick.engine import ping
from emrg_tick.engine.journal import Report
from emrg_tick.engine.world import World
from emrg_tick.model.decision import Action
from emrg_tick.model.instants import NEVER, Instant
from emrg_tick.model.problems import Failure, Problem, SentAlert
from emrg_tick.model.settings import Settings
from emrg_tick.model.words import plain
from emrg_tick.state import alert_log, records
from emrg_tick.state.alert_log import AlertLog
from emrg_tick.system.locks import Contended

NOTIFIER_SECONDS = 20.0
_PING_EVERY = 300
_RETRY_AFTER = 900


class Alerted(NamedTuple):
    # With any failures of the notifier and the ping among its problems.
    report: Report
    to_print: list[Problem]
    # When there is next something to send, if nothing changes.
    next_alert: Instant


def send_alerts(world: World, report: Report) -> Alerted:
    settings, directory = world.settings, world.directory
    if directory.dry or not (settings.quiet or settings.on_problem or settings.ping_url):
        return Alerted(report, report.problems, NEVER)
    one_offs = [problem for problem in report.problems if problem.one_off]
    with ExitStack() as held:
        try:
            # On a read-only disk there is no lock to be had, and no other tick has one.
            with suppress(Failure):
                patience = 2 * NOTIFIER_SECONDS if one_offs else 0
                held.enter_context(directory.lock("alerts", wait=patience))
        except Contended:
            # Another tick is sending alerts, and sees the same standing problems.
            return Alerted(report, one_offs if settings.quiet else report.problems, report.now)
        # With no log every problem is new. That is noisy, but never silent.
        before = AlertLog()
        with suppress(Failure, *records.DAMAGE):
            before = alert_log.read(directory)
        log = _ping(settings, report, _notify(settings, report, before))
        faults = [Problem(topic, fault.text) for topic, fault in log.faults.items()]
        report = report._replace(problems=report.problems + faults)
        to_print = report.problems
        if settings.quiet:
            found = _due(log.printed, report)
            to_print, log = found.problems, log._replace(printed=found.sent)
        if log != before or alert_log.is_kept_elsewhere(directory):
            with suppress(Contended):
                alert_log.write(directory, log)
    return Alerted(report, to_print, _next_alert(settings, log, report))


def _next_alert(settings: Settings, log: AlertLog, report: Report) -> Instant:
    now = report.now
    times = [next_alert(log.printed, now), next_alert(log.notified, now)]
    times += (one.alerts_from for one in report.problems if not is_ripe(one, now))
    if settings.ping_url:
        times.append((log.pinged or 0) + _PING_EVERY)
    if fault := log.faults.get("notifier"):
        times.append(fault.at + _RETRY_AFTER)
    return min(times)


def _due(sent: dict[str, SentAlert], report: Report) -> DueAlerts:
    """What a tick did not look at has not cleared."""
    skipped = {
        one.name for one in report.decisions if one.action in (Action.PAUSED, Action.INVALID)
    }
    unseen = {key for key, alert in sent.items() if alert.task in skipped or not report.complete}
    return due_alerts(sent, report.problems, unseen, report.now)


def _notify(settings: Settings, report: Report, log: AlertLog) -> AlertLog:
    if not settings.on_problem:
        return _with_fault(log, "notifier", None)
    found = _due(log.notified, report)
    texts = log.unsent | {problem.key: problem.text for problem in found.problems}
    lines = [f"problem: {text}" for text in texts.values()]
    lines += [f"cleared: {text}" for text in found.cleared]
    one_offs = {problem.key: problem.text for problem in found.problems if problem.one_off}
    log = log._replace(unsent=log.unsent | one_offs)
    fault = log.faults.get("notifier")
    if fault and not has_passed(_RETRY_AFTER, fault.at, report.now):
        return log
    if lines and (why := run_notifier(settings, lines)):
        return _with_fault(log, "notifier", SentAlert(report.now, f"--on-problem failed: {why}"))
    return _with_fault(log._replace(notified=found.sent, unsent={}), "notifier", None)


def run_notifier(settings: Settings, lines: list[str]) -> str | None:
    """Why it failed, if it did."""
    from emrg_tick.system import processes

    assert settings.on_problem
    text = "".join(plain(f"emrg-tick {line}") + "\n" for line in lines)
    cwd = next(folder for folder in settings.tasks.parents if os.path.isdir(folder))
    return processes.failure_of(
        settings.on_problem, NOTIFIER_SECONDS, settings.environment, text.encode(), cwd
    )


def _ping(settings: Settings, report: Report, log: AlertLog) -> AlertLog:
    if not settings.ping_url:
        return _with_fault(log, "ping", None)
    is_failing = any(is_ripe(problem, report.now) for problem in report.problems)
    log = log._replace(owes_failure=log.owes_failure or is_failing)
    # A tick that only stood aside is no sign of life: the one in its way may be stuck.
    stood_aside = not report.complete and not report.problems
    if stood_aside or (log.pinged and not has_passed(_PING_EVERY, log.pinged, report.now)):
        return log
    why = ping.send(settings.ping_url, failing=log.owes_failure)
    log = log._replace(pinged=report.now, pinged_failure=log.owes_failure)
    if why:
        return _with_fault(log, "ping", SentAlert(report.now, why))
    return _with_fault(log._replace(owes_failure=False), "ping", None)


def _with_fault(log: AlertLog, topic: str, fault: SentAlert | None) -> AlertLog:
    others = {name: alert for name, alert in log.faults.items() if name != topic}
    return log._replace(faults=others | ({topic: fault} if fault else {}))
