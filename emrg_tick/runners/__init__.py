"""The table of runners, in the order in which they are served: what cannot hang comes first."""

from collections.abc import Callable

from emrg_tick.model.settings import Settings
from emrg_tick.runners.base import Runner
from emrg_tick.runners.command.runner import CommandRunner
from emrg_tick.runners.emrgd.runner import EmrgdRunner
from emrg_tick.state.directory import StateDir

RUNNERS: dict[str, Callable[[Settings, StateDir], Runner]] = {
    "command": CommandRunner,
    "emrgd": EmrgdRunner,
}
