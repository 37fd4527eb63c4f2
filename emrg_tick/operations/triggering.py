"""Starting a run by hand."""

from emrg_tick.engine.journal import Journal
from emrg_tick.engine.recording import wait_for_runs
from emrg_tick.engine.report import Report, gather
from emrg_tick.engine.starting import serve, with_rivals
from emrg_tick.engine.tick import read_task_file
from emrg_tick.engine.world import World
from emrg_tick.operations.booking import checked_note
from emrg_tick.tasks import load


def trigger(world: World, name: str, sent_by: str = "", note: str | None = None) -> Report:
    """A tick for one task, with the cause `manual` and no checks. `sent_by` names the task whose
    run asks for it, if that is not a person."""
    journal = Journal(world)
    records = read_task_file(journal)
    record, journal.tasks = load.find(records, name), load.valid(records)
    note = checked_note(record.task, note) if record.task else ""
    journal.inputs = journal.inputs._replace(manual=record.name, sent_by=sent_by, note=note)
    with journal.guarding_directory():
        # A rival that has waited longer keeps its turn, and the next tick starts it.
        rivals = with_rivals(journal, load.valid([record]))
        serve(journal, rivals, must_wait=lambda decision: decision.name != record.name)
    if world.settings.wait:
        wait_for_runs(journal)
    return gather([record], journal)
