"""`simulate`."""

import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from emrg_tick.cli import output, screen
from emrg_tick.cli.statistics import waits_as_json
from emrg_tick.cli.timeline import timeline
from emrg_tick.conditions import traits_of
from emrg_tick.engine.world import real_world
from emrg_tick.model.instants import Instant
from emrg_tick.model.problems import Severity
from emrg_tick.model.settings import Settings
from emrg_tick.model.words import count, duration, exact_duration
from emrg_tick.simulation import outcome
from emrg_tick.simulation.outcome import Difference, PlayedRun, Tally
from emrg_tick.simulation.play import Played, play
from emrg_tick.simulation.scenario import BadScenario, Expected, read_scenario
from emrg_tick.tasks import document, load

_FILE = "scenario.yml"
_MOST_DIFFERENCES = 40


def simulate(
    settings: Settings,
    scenario: Annotated[
        str | None,
        typer.Argument(
            metavar="SCENARIO",
            help="A scenario or its folder. Default: scenario.yml here, or beside the task file.",
        ),
    ] = None,
) -> int:
    """Play the task file against a scripted stretch of time.

    It uses the real rules, in memory: it starts no command, reads no source and touches no state.
    Without --tasks or --home, a tasks.yml beside the scenario is played. Exits 1 if the runs
    differ from its `expect`.

    Example: emrg-tick simulate ~/.emrg-tick/scenario.yml
    """
    path, tasks_path = _paths(settings, scenario)
    world, text = real_world(settings, read_only=True), document.read(tasks_path)
    records = world.parse(text)
    errors = [problem.text for problem in load.errors(records)]
    if not records:
        return _refuse(settings, [f"{text.path.name} holds no tasks; add one, as `init` does"])
    try:
        script = read_scenario(path, [one.name for one in records], traits_of(world.conditions))
    except BadScenario as bad:
        return _refuse(settings, errors + bad.errors)
    if errors:
        return _refuse(settings, errors)

    # It is read again, for the scenario's zone and the calendars of its year.
    then = world._replace(zone=script.zone, clock=lambda: script.start)
    played = play(world, then.parse(text), script)
    runs = outcome.played_runs(played)
    differences = [] if script.expected is None else [*outcome.differences(script.expected, runs)]
    if settings.json:
        output.emit_json(_as_json(played, runs, differences))
    else:
        _show(settings, played, tasks_path)
        _show_verdict(played, differences, path)
    return int(Severity.FAILURE) if differences else 0


def _paths(settings: Settings, scenario: str | None) -> tuple[Path, Path]:
    """The scenario's, and the task file's."""
    path = Path(os.path.abspath(os.path.expanduser(scenario or settings.tasks.parent)))
    if not scenario or os.path.isdir(path):
        path /= _FILE
    is_named = "tasks" in settings.given or "home" in settings.given
    if not scenario and not is_named and os.path.exists(_FILE):
        path = Path(os.path.abspath(_FILE))
    beside = path.with_name("tasks.yml")
    return path, beside if not is_named and os.path.exists(beside) else settings.tasks


def _refuse(settings: Settings, errors: list[str]) -> int:
    for error in errors:
        output.complain(error)
    if settings.json:
        output.emit_json({"problems": errors})
    return int(Severity.CONFIG)


def _as_json(
    played: Played, runs: list[PlayedRun], differences: list[Difference]
) -> dict[str, Any]:
    def iso(at: Instant) -> str:
        return datetime.fromtimestamp(at, played.scenario.zone).isoformat()

    def run(one: PlayedRun) -> dict[str, Any]:
        return one._asdict() | {"at": iso(one.at)}

    def expected(one: Expected) -> dict[str, Any]:
        return one._asdict() | {"at": iso(one.at)}

    return {
        "start": iso(played.scenario.start),
        "end": iso(played.scenario.end),
        "runs": list(map(run, runs)),
        "tasks": [_tally_as_json(outcome.tally(played, task)) for task in played.tasks],
        "polls": _polls(played),
        "differences": [
            {"expected": wanted and expected(wanted), "run": found and run(found)}
            for wanted, found in differences
        ],
        "problems": list(dict.fromkeys(problem.text for _, problem in played.problems)),
        "notes": _notes(played),
    }


def _tally_as_json(tally: Tally) -> dict[str, Any]:
    keys = "failed", "empty", "unserved", "set_aside", "sent", "unsent"
    counts = {key: getattr(tally, key) for key in keys}
    return {"name": tally.task, "rounds": tally.runs, **counts, **waits_as_json(tally.waits)}


def _polls(played: Played) -> dict[str, int]:
    return {name: source.reads for name, source in played.sources.items() if source.reads}


def _notes(played: Played) -> list[str]:
    if not any(task.is_a_daemons for task in played.tasks):
        return []
    return [
        "emrgd's tasks are played as if the tick ran them. The daemon's own timer counts from a "
        "run's end, and slows idle tasks down."
    ]


def _show(settings: Settings, played: Played, tasks: Path) -> None:
    length = duration(played.scenario.end - played.scenario.start)
    title = f"{length} of {tasks}, simulated. Nothing is started or changed."
    parts: list[screen.Part] = [screen.text(title, "dim")]
    if not settings.quiet:
        parts += timeline(played)
    tallies = [outcome.tally(played, task) for task in played.tasks]
    headers = ("task", "runs", "empty", "failed", "median wait", "longest wait")
    parts += ["", screen.table(map(_tally_row, tallies), headers), ""]
    parts.append("An empty run had nothing new. A wait is from an item's arrival to its run.")
    parts += [screen.state("warning", words) for one in tallies for words in _left_over(one)]
    parts += [f"{name} was polled {count(n, 'time')}." for name, n in _polls(played).items()]
    screen.show(*parts, *_notes(played))


def _left_over(tally: Tally) -> Iterator[str]:
    if tally.unserved:
        yield f"{tally.task} had not dealt with {count(tally.unserved, 'item')} by the end."
    if tally.set_aside:
        yield f"{tally.task} set {count(tally.set_aside, 'item')} aside."
    if tally.unsent:
        yield f"{tally.task} had not delivered {count(tally.unsent, 'answer')} by the end."


def _tally_row(tally: Tally) -> list[str]:
    waits = map(duration, tally.waits) if tally.waits else ("-", "-")
    return [tally.task, *(f"{n:,}" for n in (tally.runs, tally.empty, tally.failed)), *waits]


def _show_verdict(played: Played, differences: list[Difference], path: Path) -> None:
    expected, start = played.scenario.expected, played.scenario.start
    if expected is None:
        return
    if not differences:
        screen.show("", screen.state("ok", f"The runs are the {len(expected):,} that it expects."))
        return
    rows = []
    for wanted, found in differences[:_MOST_DIFFERENCES]:
        if wanted:
            line = _as_yaml(wanted.task, wanted.at - start, wanted.causes, wanted.result)
            rows.append((screen.state("failed", f"line {wanted.line} expects"), line))
        if found:
            result = "failed" if found.result == "failed" else None
            line = _as_yaml(found.task, found.at - start, found.causes, result)
            rows.append((screen.state("warning", "but it ran" if wanted else "it also ran"), line))
    title = f"The runs differ from {path.name} in {count(len(differences), 'place')}"
    title += (
        f"; these are the first {_MOST_DIFFERENCES}:" if differences[_MOST_DIFFERENCES:] else ":"
    )
    screen.show("", screen.state("failed", title), screen.Listing(rows, 2))


def _as_yaml(task: str, after: float, causes: tuple[str, ...], result: str | None) -> str:
    """As `expect` would have it, for pasting there."""
    fields = [f"task: {task}", f"after: {exact_duration(after)}"]
    if causes:
        fields.append(f"cause: {causes[0] if len(causes) == 1 else '[' + ', '.join(causes) + ']'}")
    if result:
        fields.append(f"result: {result}")
    return "{" + ", ".join(fields) + "}"
