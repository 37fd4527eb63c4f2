"""One tick, as its steps: read, check, plan, start, send, record, alert."""

import os
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import partial

from emrg_tick import idle
from emrg_tick.engine import alerts
from emrg_tick.engine.changes import record_changes
from emrg_tick.engine.checking import read_quick_sources
from emrg_tick.engine.journal import Journal, Report, gather
from emrg_tick.engine.polling import Poller
from emrg_tick.engine.recording import wait_for_runs, wait_for_senders
from emrg_tick.engine.removed import end_lost_runs, follow_removed
from emrg_tick.engine.starting import serve, start_senders, with_rivals
from emrg_tick.engine.world import World
from emrg_tick.model.instants import SLACK
from emrg_tick.model.problems import Failure, Problem, Severity
from emrg_tick.model.settings import Settings
from emrg_tick.model.words import decoded
from emrg_tick.state import task_files
from emrg_tick.state.store import known_tasks
from emrg_tick.system import files
from emrg_tick.system.locks import Contended
from emrg_tick.tasks import document, load
from emrg_tick.tasks.load import Record


def tick(world: World) -> Report:
    journal = Journal(world)
    try:
        records = read_task_file(journal)
    except Failure as failure:
        problem = Problem(decoded(f"tasks:{failure}"), str(failure), failure.severity)
        with suppress(Failure, Contended):
            end_lost_runs(journal, known_tasks(world.directory))
        return Report(journal.inputs.began, [], [problem], complete=False)
    journal.report_if_unwritable()
    return tick_records(journal, records)


def tick_records(journal: Journal, records: Sequence[Record]) -> Report:
    """All of a tick that comes after the task file has been read."""
    tasks = journal.tasks = load.valid(records)
    poller, sending = Poller(journal), []
    with journal.guarding_directory():
        removed = follow_removed(journal, records)
        invalid = {one.name.lower() for one in records} - {task.name.lower() for task in tasks}
        if invalid:
            end_lost_runs(journal, invalid & known_tasks(journal.world.directory))
        record_changes(journal, records, removed)
        read_quick_sources(journal, tasks, partial(serve, journal, must_wait=poller.is_awaited_by))
        # Every run that needs no slow source is handed over before any is polled.
        serve(journal, tasks, must_wait=poller.is_awaited_by)
        sending = start_senders(journal)
        with closing(poller.polls()) as polls:
            for polled in polls:
                rivals = with_rivals(journal, polled)
                read_quick_sources(journal, rivals)
                serve(journal, rivals, must_wait=poller.is_awaited_by)
    if journal.world.settings.wait:
        wait_for_runs(journal)
        wait_for_senders(journal, sending)
    return gather(records, journal)


def tick_and_alert(world: World, fingerprint: str) -> alerts.Alerted:
    """The whole of a scheduled tick. `fingerprint` is the idle note's, from before it began."""
    alerted = alerts.send_alerts(world, tick(world))
    if alerted.report.complete and not world.directory.dry:
        _leave_notes(world, alerted, fingerprint)
    return alerted


def read_task_file(journal: Journal) -> list[Record]:
    """Raises Failure."""
    world, path = journal.world, journal.world.settings.tasks
    data = document.read_bytes(path) if world.directory.dry else document.read_settled(path)
    journal.task_file = document.from_bytes(path, data)
    return world.parse(journal.task_file)


def _leave_notes(world: World, alerted: alerts.Alerted, fingerprint: str) -> None:
    """Which task file the directory serves, and until when there is nothing to do."""
    directory, report = world.directory, alerted.report
    # A run can end, or lose its supervisor, with no file changing.
    is_calm = not report.has_open_run and _can_rest_with(report.problems, world.settings)
    # Without a note the next tick is a full one, which is never wrong.
    with suppress(OSError, Failure, Contended), directory.writing():
        task_files.note_use(directory, world.settings.tasks, report.now)
        until = min(alerted.next_alert - SLACK, report.quiet_until)
        until = until if is_calm and directory.undisturbed() else 0
        note = files.open_regular(directory.file(idle.FILE), os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        idle.leave(str(directory.path), note, report.now, until, report.status, fingerprint)


def _can_rest_with(problems: list[Problem], settings: Settings) -> bool:
    """Only under --quiet does a tick say nothing of a problem that it has told of before. A
    failure is tried again at once, and a one-off must not stay in the exit status."""
    lasting = (not one.one_off and one.severity is not Severity.FAILURE for one in problems)
    return not problems or (settings.quiet and all(lasting))
