"""Being told: which problems to print under --quiet, the notifier, and the ping."""

import os
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace

from emrg_tick import threads
from emrg_tick.decide.decision import Action
from emrg_tick.instants import DAY, Instant, reached
from emrg_tick.problems import Failure, Problem
from emrg_tick.report import Report
from emrg_tick.settings import Settings
from emrg_tick.state import codec
from emrg_tick.state.files import Contended
from emrg_tick.state.folder import Folder
from emrg_tick.words import cause, plain

_FILE = "_alerts.json"
_PING_EVERY = 300
_RETRY_AFTER = 900
NOTIFIER_SECONDS = 20.0
PING_SECONDS = 10.0


@dataclass(frozen=True)
class Told:
    at: Instant
    # What to call it when it clears; empty if it never does.
    text: str


@dataclass(frozen=True)
class Memory:
    printed: dict[str, Told] = field(default_factory=dict)
    notified: dict[str, Told] = field(default_factory=dict)
    # Problems that happened once, and that the notifier has yet to take.
    unsent: dict[str, str] = field(default_factory=dict)
    pinged: Instant | None = None
    # The last failure of the notifier or the ping, until it next works.
    faults: dict[str, Told] = field(default_factory=dict)


def tell(
    settings: Settings, folder: Folder, report: Report
) -> tuple[Report, list[Problem], Instant]:
    """Notify and ping. Returns the report with any failures of those, the problems to print,
    and the time at which there is next something to tell."""
    if folder.dry or not (settings.quiet or settings.on_problem or settings.ping_url):
        return report, report.problems, float("inf")
    with ExitStack() as held:
        before, once = Memory(), [problem for problem in report.problems if problem.once]
        try:
            held.enter_context(folder.lock("alerts", wait=2 * NOTIFIER_SECONDS if once else 0))
            before = codec.loads(Memory, folder.read(_FILE) or b"{}")
        except Contended:
            # Another tick is telling, and sees the same standing problems.
            return report, once if settings.quiet else report.problems, report.now
        except (Failure, *codec.DAMAGE):
            # With no memory every problem is new. That is noisy, but never silent.
            pass
        memory = _ping(settings, report, _notify(settings, report, before))
        faults = [Problem(key, told.text) for key, told in memory.faults.items()]
        report = replace(report, problems=report.problems + faults)
        shown = report.problems
        if settings.quiet:
            shown, _, printed = _news(memory.printed, report)
            memory = replace(memory, printed=printed)
        if memory != before:
            with suppress(Failure, Contended), folder.writing():
                folder.write(_FILE, codec.dumps(Memory, memory))
    return report, shown, (memory.pinged or 0) + _PING_EVERY if settings.ping_url else float("inf")


def _news(
    told: dict[str, Told], report: Report
) -> tuple[list[Problem], list[str], dict[str, Told]]:
    """The problems that are new or a day old, those that have cleared, and what to remember."""
    now, standing = report.now, {problem.key for problem in report.problems}
    news = [p for p in report.problems if p.key not in told or _is_over(told[p.key].at, DAY, now)]
    # What a tick did not look at has not cleared.
    paused = tuple(f"{d.name}:" for d in report.decisions if d.action is Action.PAUSED)
    standing.update(key for key in told if key.startswith(paused))
    kept = {key: old for key, old in told.items() if key in standing or not report.complete}
    cleared = [old.text for key, old in told.items() if key not in kept and old.text]
    return news, cleared, kept | {p.key: Told(now, "" if p.once else p.text) for p in news}


def _is_over(since: Instant, seconds: int, now: Instant) -> bool:
    """Also true if the clock has been set back."""
    return reached(since + seconds, now) or since > now + seconds


def _notify(settings: Settings, report: Report, memory: Memory) -> Memory:
    if not settings.on_problem:
        return _with_fault(memory, "notifier", None)
    news, cleared, notified = _news(memory.notified, report)
    texts = memory.unsent | {problem.key: problem.text for problem in news}
    lines = [f"problem: {text}" for text in texts.values()] + [f"cleared: {t}" for t in cleared]
    memory = replace(memory, unsent=memory.unsent | {p.key: p.text for p in news if p.once})
    fault = memory.faults.get("notifier")
    if fault and not _is_over(fault.at, _RETRY_AFTER, report.now):
        return memory
    if lines:
        from emrg_tick import processes

        text = "".join(plain(f"emrg-tick {line}") + "\n" for line in lines)
        cwd = next(folder for folder in settings.tasks.parents if os.path.isdir(folder))
        if why := processes.failure_of(settings.on_problem, NOTIFIER_SECONDS, text.encode(), cwd):
            return _with_fault(memory, "notifier", Told(report.now, f"--on-problem failed: {why}"))
    return _with_fault(replace(memory, notified=notified, unsent={}), "notifier", None)


def _ping(settings: Settings, report: Report, memory: Memory) -> Memory:
    if not settings.ping_url:
        return _with_fault(memory, "ping", None)
    # A tick that only stood aside is no sign of life: the one in its way may be stuck.
    stood_aside = not report.complete and not report.problems
    if stood_aside or (memory.pinged and not _is_over(memory.pinged, _PING_EVERY, report.now)):
        return memory
    from urllib.parse import urlsplit
    from urllib.request import urlopen

    url = urlsplit(settings.ping_url)
    if report.problems:
        url = url._replace(path=url.path.rstrip("/") + "/fail")
    fault = None
    try:
        threads.within(PING_SECONDS, lambda: urlopen(url.geturl(), timeout=PING_SECONDS).close())
    except Exception as error:
        # The rest of the URL is a secret.
        why = cause(error).replace(url.path, "/...") if url.path[1:] else cause(error)
        fault = Told(report.now, f"the ping to {url.hostname} failed: {why}")
    return _with_fault(replace(memory, pinged=report.now), "ping", fault)


def _with_fault(memory: Memory, key: str, fault: Told | None) -> Memory:
    others = {name: told for name, told in memory.faults.items() if name != key}
    return replace(memory, faults=others | ({key: fault} if fault else {}))
