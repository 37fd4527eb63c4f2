"""The rant condition: holds while the task's agent has a rant that is not completed."""

import re
import unicodedata
from collections.abc import Mapping

from emrg_tick.conditions.base import Condition, Request
from emrg_tick.conditions.rant_file import FILE, Tally, scan
from emrg_tick.model.diagnosis import Doubt
from emrg_tick.model.event import MOST_IDS
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import Level, Reading, Traits
from emrg_tick.model.words import count
from emrg_tick.tasks.projects import repository

# Looking for slips of the pen is slow, so only the first names get that.
_MOST_COMPARED = 20


class Rant(Condition):
    traits = Traits("rant", slow=False, known_to_daemons=True, is_level=True)
    link = "rants"

    def read(self, request: Request) -> Mapping[str, Reading]:
        home, agents = request.settings.home, {task.agent for task in request.tasks}
        tally = scan(home / FILE, agents)
        if tally is None:
            none = Level(False, f"no rants yet in {home}", has_source=False)
            return {task.name: none for task in request.tasks}
        repositories = _repositories(tally, request)
        if unread := set(repositories.values()) - agents:
            tally = scan(home / FILE, agents | unread) or Tally(agents | unread)
        near = _near_misses(tally, agents, {task.agent for task in request.all_tasks})
        return {
            task.name: _level(tally, task.agent, repositories.get(task.name), near.get(task.agent))
            for task in request.tasks
        }

    def diagnose(self, request: Request) -> str:
        path = request.settings.home / FILE
        try:
            tally = scan(path, ())
        except Failure as failure:
            raise Failure(f"{failure}; mend or remove the file") from None
        if tally is None:
            if request.settings.tasks.parent == path.parent:
                return f"no rant has been filed yet in {path}"
            raise Doubt(f"there is no {path} yet; if rants are elsewhere, give --home")
        if tally.bad:
            raise Doubt(f"{path}: {tally.skipped}")
        return f"{count(tally.rows, 'row')} in {path}"


def _repositories(tally: Tally, request: Request) -> dict[str, str]:
    """By task, the `owner/repo` that it also answers to. Git is asked only if a rant names one."""
    if not any("/" in name for name in (*tally.others, *tally.open)):
        return {}
    tasks = {task.name: task for task in (*request.all_tasks, *request.tasks)}
    found = {name: repository(task, request.settings) for name, task in tasks.items()}
    return {task: name for task, name in found.items() if name}


def _level(tally: Tally, agent: str, repository: str | None, near_miss: str | None) -> Level:
    names = [agent]
    if repository and repository != agent and tally.open[repository]:
        names.append(repository)
    number = sum(tally.open[name] for name in names)
    reason = f"{count(number, 'open rant') if number else 'no open rant'} for {' or '.join(names)}"
    warning = flaw = ""
    if tally.nameless and not number:
        reason += (
            f"; line {tally.others['']} is an open rant with no agent or project, which "
            f'wakes no task; to have this one take it, write "{agent}" there'
        )
    if tally.bad:
        reason += f"; {tally.skipped}"
        flaw = f"{FILE} has {tally.skipped}; mend that, as it may be a rant"
    if near_miss is not None:
        warning = (
            f'line {tally.others[near_miss]} of {FILE} is an open rant for "{near_miss}", which no '
            f'task reads; if it is meant for this one, write "{agent}"'
        )
    elif tally.misread and not agent.isascii():
        warning = f"line {tally.misread} of {FILE} names an agent in an unknown encoding; use UTF-8"
    digest = "".join(f"{tally.digests[name]:08x}" for name in names) if number else ""
    completed = tally.completed[agent]
    left_out = {
        "completed": completed,
        "with no agent or project": tally.nameless,
        "for another agent": tally.rows - completed - number - tally.nameless,
    }
    first_lines = sorted(line for name in names for line in tally.first_lines[name])[:MOST_IDS]
    lines = tuple(f"line {line}" for line in first_lines)
    level = Level(bool(number), reason, digest, warning=warning, flaw=flaw)
    return level._replace(number=number, lines=lines, left_out=left_out)


def _near_misses(tally: Tally, agents: set[str], all_agents: set[str]) -> dict[str, str]:
    """For each agent, a name close to its own that has an open rant and is no task's agent."""
    found: dict[str, str] = {}
    if unread := [name for name in tally.others if name not in all_agents]:
        from difflib import get_close_matches

        by_core = {_core(agent): agent for agent in sorted(agents)}
        for number, name in enumerate(unread):
            cores = [_core(name)]
            if number < _MOST_COMPARED:
                cores += get_close_matches(_core(name), by_core, n=1, cutoff=0.8)
            if agent := next(filter(None, map(by_core.get, cores)), None):
                found.setdefault(agent, name)
    return found


def _core(agent: str) -> str:
    """Without its owner, case, width and punctuation: `Acme/In-box` gives `inbox`."""
    agent = unicodedata.normalize("NFKC", agent)
    return re.sub(r"[\W_]", "", agent.rstrip("/").rpartition("/")[2]).casefold()
