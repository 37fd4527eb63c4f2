"""The table of runners, in the order in which they are served: what cannot hang comes first."""

from collections.abc import Callable

from emrg_tick.runners.base import Runner
from emrg_tick.runners.command.runner import CommandRunner
from emrg_tick.runners.emrgd import EmrgdRunner
from emrg_tick.settings import Settings
from emrg_tick.state.folder import Folder

RUNNERS: dict[str, Callable[[Settings, Folder], Runner]] = {
    "command": CommandRunner,
    "emrgd": EmrgdRunner,
}
