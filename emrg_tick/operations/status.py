"""Where the tasks stand, for `status` and `forecast`."""

from emrg_tick.engine.checking import active, by_source
from emrg_tick.engine.journal import Journal, Report, gather
from emrg_tick.engine.polling import stuck_polls
from emrg_tick.engine.removed import follow_removed
from emrg_tick.engine.starting import decide_only, with_rivals
from emrg_tick.engine.world import World
from emrg_tick.model.decision import Decision
from emrg_tick.model.problems import Failure, Problem
from emrg_tick.tasks import load


def survey(world: World, name: str | None = None) -> Report:
    """Where the tasks stand: decisions with no checks and no starts. Give it a read-only world."""
    records, journal = world.records(), Journal(world)
    journal.tasks = load.valid(records)
    journal.report_if_unwritable()
    running: list[Decision] = []
    with journal.guarding_directory():
        running = follow_removed(journal, records).running
    if name is not None:
        running = [decision for decision in running if decision.name == name.lower()]
        records = [] if running else [load.find(records, name)]
    with journal.guarding_directory():
        decide_only(journal, with_rivals(journal, load.valid(records)))
        journal.problems += stuck_polls(world, by_source(active(journal, journal.tasks)))
    report = gather(records, journal)
    return report._replace(decisions=report.decisions + running)


def survey_items(world: World, name: str | None) -> tuple[list[Decision], list[Problem]]:
    """One valid task or all of them, each with every run that has started or ended; and what was
    amiss in reading those. Raises Failure."""
    records, journal = world.records(), Journal(world)
    tasks = load.valid(records) if name is None else [load.find_valid(records, name)]
    decide_only(journal, tasks)
    decisions = [one for one in journal.decisions.values() if one.task]
    if name is not None and not decisions:
        raise Failure(next((one.reason for one in journal.decisions.values()), journal.stopped))
    return decisions, (load.errors(records) if name is None else []) + journal.problems
