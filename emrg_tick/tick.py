"""One tick: read, decide, apply, report."""

from emrg_tick.checker import Checker
from emrg_tick.decide.decision import Moment
from emrg_tick.dispatch import Dispatcher
from emrg_tick.problems import Failure, Problem
from emrg_tick.report import Report, gather
from emrg_tick.tasks import load, source
from emrg_tick.words import decoded
from emrg_tick.world import World


def tick(world: World) -> Report:
    began = world.clock()
    try:
        records = load.parse(text := source.read(world.settings.tasks))
    except Failure as failure:
        problem = Problem(decoded(f"tasks:{failure}"), str(failure), failure.level)
        return Report(began, [], [problem], complete=False)

    tasks = load.valid(records)
    checker, dispatcher = Checker(world, began), Dispatcher(world)
    with dispatcher.guarded():
        dispatcher.withdraw_removed({record.name.lower() for record in records})
        # Every run that needs no slow source is handed over before any is polled.
        quick = checker.quick(tasks)
        dispatcher.serve(tasks, Moment(began, quick))
        for asking, polled in checker.slow(list(dispatcher.decisions.values())):
            # If the file was edited during the poll, the next tick decides what to start.
            dispatcher.serve(asking, Moment(began, quick | polled), start=source.is_current(text))
    if world.settings.wait:
        dispatcher.wait_for_runs()
    return gather(records, dispatcher, began)


def trigger(world: World, record: load.Record) -> Report:
    """A tick for one task, with the cause `manual` and no checks."""
    began, dispatcher = world.clock(), Dispatcher(world)
    with dispatcher.guarded():
        dispatcher.serve(load.valid([record]), Moment(began, manual=True))
    if world.settings.wait:
        dispatcher.wait_for_runs()
    return gather([record], dispatcher, began)


def survey(world: World, records: list[load.Record]) -> Report:
    """Where the tasks stand: decisions with no checks and no starts. Give it a read-only world."""
    began, dispatcher = world.clock(), Dispatcher(world)
    with dispatcher.guarded():
        dispatcher.serve(load.valid(records), Moment(began), start=False)
    return gather(records, dispatcher, began)
