"""The rant condition: holds while the task's agent has a rant that is not completed."""

from collections.abc import Mapping

from emrg_tick.conditions.base import Condition, Request
from emrg_tick.conditions.rant_file import FILE, Tally, scan
from emrg_tick.model.diagnosis import Doubt
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import Level, Reading, Traits
from emrg_tick.model.words import count


class Rant(Condition):
    traits = Traits("rant", slow=False, known_to_daemons=True)
    link = "rants"

    def read(self, request: Request) -> Mapping[str, Reading]:
        home, agents = request.settings.home, {task.agent for task in request.tasks}
        tally = scan(home / FILE, agents, request.seconds)
        if tally is None:
            return {task.name: Level(False, f"no rants yet in {home}") for task in request.tasks}
        return {task.name: _level(tally, task.agent) for task in request.tasks}

    def diagnose(self, request: Request) -> str:
        path = request.settings.home / FILE
        try:
            tally = scan(path, (), request.seconds)
        except Failure as failure:
            raise Failure(f"{failure}; mend or remove the file") from None
        if tally is None:
            raise Doubt(f"there is no {path} yet; if rants are elsewhere, give --home")
        if tally.bad:
            raise Doubt(f"{path}: {tally.skipped}")
        return f"{count(tally.rows, 'row')} in {path}"


def _level(tally: Tally, agent: str) -> Level:
    note = f"; {tally.skipped}" if tally.bad else ""
    if not (number := tally.open[agent]):
        return Level(False, f"no open rant for {agent}{note}")
    reason = f"{count(number, 'open rant')} for {agent}{note}"
    return Level(True, reason, digest=f"{tally.digests[agent]:08x}")
