"""`why`."""

from typing import Annotated, Any

import typer
from rich.text import Text

from emrg_tick import idle
from emrg_tick.cli import explain, output, screen
from emrg_tick.cli.arguments import TaskName
from emrg_tick.cli.history import describe
from emrg_tick.cli.tick_json import as_json
from emrg_tick.decide import check_times
from emrg_tick.decide.outbox import why_full
from emrg_tick.decide.timetable import NextRun
from emrg_tick.engine.world import World, real_world
from emrg_tick.explain.why import Explanation, PastRun, Pile, Sifted
from emrg_tick.model.decision import Action, Decision
from emrg_tick.model.event import MOST_IDS, EventKind
from emrg_tick.model.instants import Instant, iso_seconds
from emrg_tick.model.reading import handle_of
from emrg_tick.model.settings import Settings
from emrg_tick.model.times import parse_past
from emrg_tick.model.words import clock, count, duration, in_full, some_of
from emrg_tick.operations.why import ask_about, ask_now

_IDS_SHOWN = 5
_IDS_IN_JSON = 2000
_STYLES = {
    Explanation.RAN: "green",
    Explanation.RUNNING: "cyan",
    Explanation.FOUND_NOTHING: "",
    Explanation.NOT_DUE: "",
    Explanation.UNCHECKED: "",
}


def why(
    settings: Settings,
    task: TaskName,
    at: Annotated[
        str | None,
        typer.Option("--at", metavar="TIME", help='A time past, such as 14:00 or "mon 9:30".'),
    ] = None,
) -> int:
    """Explain why a task runs or waits, now or at a time past.

    Without --at it checks each condition at once, and shows what became of each item. It starts
    nothing and changes nothing.

    Example: emrg-tick why inbox --at "yesterday 14:00"
    """
    world = real_world(settings, read_only=True)
    if at is None:
        return _why_now(world, task)
    _why_then(world, task, parse_past("--at", at, world.clock()))
    return 0


def _why_now(world: World, name: str) -> int:
    report, found, coming = ask_now(world, name)
    (decision,), now = report.decisions, report.now
    stopped = _if_ticks_have_stopped(world, now)
    if world.settings.json:
        answer = as_json(report, dry_run=True)
        answer["ticks_stopped"] = stopped is not None
        (own,) = answer["tasks"]
        own["conditions"] = {name: _sifted_as_json(one) for name, one in found.items()}
        own["next_run"] = iso_seconds(coming.at if coming else None)
        output.emit_json(answer)
        return report.status
    rows = explain.details(decision, now)
    for condition, sifted in found.items():
        rows += _condition_rows(decision, condition, sifted, now)
    screen.show(
        screen.text(f"Asked at {in_full(now)}. Nothing is changed.", "dim"),
        "",
        explain.heading(decision, dry_run=True),
        screen.labelled(rows),
    )
    if decision.task:
        explain.show_problems(report.problems)
    verdict = _when_it_runs(world.settings, decision, coming, now)
    if stopped:
        verdict = f"{stopped} What follows holds only if ticks come. {verdict}"
    screen.show("", verdict)
    return report.status


def _if_ticks_have_stopped(world: World, now: Instant) -> str | None:
    last = world.directory.last_tick()
    if last is None:
        return f"No tick has run yet; see `{output.command(world.settings, 'install')}`."
    if idle.have_stopped(last, now):
        doctor = output.command(world.settings, "doctor")
        return f"Ticks stopped at {clock(last, now)}; run `{doctor}`."
    return None


def _sifted_as_json(sifted: Sifted) -> dict[str, Any]:
    def piles(some: list[Pile]) -> dict[str, Any]:
        return {pile.fate: {"count": pile.number, "ids": pile.ids[:_IDS_IN_JSON]} for pile in some}

    return sifted.finding._asdict() | {
        "returned": sifted.returned,
        "counted": piles(sifted.counted),
        "left_out": piles(sifted.left_out),
    }


def _condition_rows(
    decision: Decision, name: str, sifted: Sifted, now: Instant
) -> list[tuple[str, str | Text]]:
    assert decision.task
    verdict, reason = sifted.finding
    lines = [_pile(pile, "") for pile in sifted.counted]
    lines += [_pile(pile, "left out: ") for pile in sifted.left_out]
    if sifted.returned:
        noun = decision.task.when[name].traits.noun
        lines.insert(0, f"the source returned {count(sifted.returned, noun)}")
    if decision.is_checked and name not in decision.findings:
        next_check = check_times.next_check(decision.task, decision.state, name, now)
        lines.append(f"a tick next checks it at {clock(next_check, now)}")
    heading = Text.assemble(screen.state(verdict), ": ", screen.text(reason))
    return [(name, heading), *(("", line) for line in lines)]


def _pile(pile: Pile, start: str) -> str:
    ids = some_of(list(map(handle_of, pile.ids[:_IDS_SHOWN])), most=_IDS_SHOWN, of=pile.number)
    return f"{start}{pile.number:,} {pile.fate}" + (f" ({ids})" if ids else "")


def _when_it_runs(
    settings: Settings, decision: Decision, coming: NextRun | None, now: Instant
) -> str:
    if decision.action is Action.DISABLED:
        cure = output.command(settings, f"set {decision.name} enabled=true")
        return f"It will not run until you enable it: `{cure}`."
    if not coming and decision.action is Action.PAUSED:
        cure = output.command(settings, f"resume {decision.name}")
        return f"It will not run until you resume it: `{cure}`."
    if not decision.task:
        return "It will not run until that is mended."
    if why_full(decision.state):
        see = output.command(settings, f"outbox {decision.name}")
        return f"It will not run until its outbox has room; see `{see}`."
    if not coming:
        return "It will not run until something wakes it, or you trigger it."
    if decision.is_in_line:
        return f"It will run once it has the turn ({coming.cause})."
    if decision.doubt or (decision.action is Action.RUN and not decision.ready):
        return "It cannot be told when it will run, as its runner is out of reach."
    time = "at the next tick"
    if coming.at > now:
        time = f"at {clock(coming.at, now)}, in {duration(coming.at - now)}"
    if decision.action is Action.BUSY:
        time = "once this run has ended" + (
            f", and at the earliest {time}" if coming.at > now else ""
        )
    after = f": {coming.after}" if coming.after and coming.at > now else ""
    return f"It will run {time} ({coming.cause}){after}."


def _why_then(world: World, name: str, at: Instant) -> None:
    name, (facts, problems, run, next_run) = ask_about(world, name, at)
    output.complain_of(problems)
    if world.settings.json:
        output.emit_json(
            {
                "name": name,
                "at": iso_seconds(at),
                "answer": facts[0].answer,
                "reason": " ".join(fact.sentence for fact in facts),
                "run": run and _run_as_json(run),
                "next_run": next_run and _run_as_json(next_run),
                **output.completeness(bool(problems), problems),
            }
        )
        return
    answer = facts[0].answer
    own = "its run" if answer in (Explanation.RAN, Explanation.RUNNING) else "last run"
    runs = [(own, run), ("next run", next_run)]
    rows = [(label, _describe_run(one, at)) for label, one in runs if one]
    screen.show(
        Text.assemble(screen.text(name, "bold"), f" at {in_full(at)}"),
        "",
        screen.text(facts[0].sentence, _STYLES.get(answer, "yellow")),
        *(fact.sentence for fact in facts[1:]),
    )
    if rows:
        screen.show("", screen.labelled(rows))


def _run_as_json(run: PastRun) -> dict[str, Any]:
    return {
        "at": iso_seconds(run.start.at),
        "causes": run.start.causes,
        "ids": run.start.ids,
        "id_count": run.start.id_count,
        "result": run.end and run.end.kind,
        "detail": run.end and run.end.detail,
    }


def _describe_run(run: PastRun, at: Instant) -> str:
    start = run.start
    words = clock(start.at, at) + (f" ({', '.join(start.causes)})" if start.causes else "")
    if start.ids:
        words += (
            f", for {some_of(list(map(handle_of, start.ids)), most=MOST_IDS, of=start.id_count)}"
        )
    if not run.end:
        return words
    joint = ":" if run.end.kind is EventKind.FAILED else ", and"
    return f"{words}; it {run.end.kind}{joint} {describe(run.end)}"
