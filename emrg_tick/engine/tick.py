"""One tick, as its steps: read, check, plan, start, record, alert."""

from contextlib import suppress

from emrg_tick import idle
from emrg_tick.decide.situation import TickInputs
from emrg_tick.engine import alerts
from emrg_tick.engine.checking import Checker
from emrg_tick.engine.journal import Journal
from emrg_tick.engine.planning import withdraw_removed
from emrg_tick.engine.recording import wait_for_runs
from emrg_tick.engine.report import Report, gather
from emrg_tick.engine.starting import serve
from emrg_tick.engine.world import World
from emrg_tick.model.instants import SLACK
from emrg_tick.model.problems import Failure, Problem
from emrg_tick.model.words import decoded
from emrg_tick.state.directory import StateDir
from emrg_tick.system.locks import Contended
from emrg_tick.tasks import load, source


def tick(world: World) -> Report:
    journal = _new_journal(world)
    try:
        text = source.read(world.settings.tasks)
        records = world.parse(text)
    except Failure as failure:
        problem = Problem(decoded(f"tasks:{failure}"), str(failure), failure.severity)
        return Report(journal.inputs.began, [], [problem], complete=False)

    tasks, checker = load.valid(records), Checker(journal)
    with journal.guarding_directory():
        withdraw_removed(journal, records)
        checker.read_quick_sources(tasks)
        # Every run that needs no slow source is handed over before any is polled.
        serve(journal, tasks)
        for polled in checker.poll_slow_sources():
            # If the file was edited during the poll, the next tick decides what to start.
            serve(journal, polled, start=source.is_current(text))
    if world.settings.wait:
        wait_for_runs(journal)
    return gather(records, journal)


def tick_and_alert(world: World, fingerprint: str) -> alerts.Alerted:
    """The whole of a scheduled tick. `fingerprint` is the idle note's, from before it began."""
    alerted = alerts.send_alerts(world, tick(world))
    if alerted.report.complete and not world.directory.dry:
        _leave_idle_note(world.directory, alerted, fingerprint)
    return alerted


def trigger(world: World, name: str) -> Report:
    """A tick for one task, with the cause `manual` and no checks."""
    record, journal = load.find(world.records(), name), _new_journal(world, manual=True)
    with journal.guarding_directory():
        serve(journal, load.valid([record]))
    if world.settings.wait:
        wait_for_runs(journal)
    return gather([record], journal)


def survey(world: World) -> Report:
    """Where the tasks stand: decisions with no checks and no starts. Give it a read-only world."""
    records, journal = world.records(), _new_journal(world)
    with journal.guarding_directory():
        serve(journal, load.valid(records), start=False)
    return gather(records, journal)


def _new_journal(world: World, manual: bool = False) -> Journal:
    return Journal(world, TickInputs(world.clock(), manual=manual, zone=world.zone))


def _leave_idle_note(directory: StateDir, alerted: alerts.Alerted, fingerprint: str) -> None:
    report = alerted.report
    until = min([alerted.next_alert, *(decision.quiet_until for decision in report.decisions)])
    # Without a note the next tick is a full one, which is never wrong.
    with suppress(OSError, Failure, Contended), directory.writing():
        is_sure = directory.undisturbed() and not report.problems
        idle.leave(str(directory.path), report.now, until - SLACK if is_sure else 0, fingerprint)
