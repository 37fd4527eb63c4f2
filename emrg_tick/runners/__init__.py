"""The table of runners, in the order in which they are served: what cannot hang comes first."""

from emrg_tick.model.settings import Settings
from emrg_tick.runners.base import Runner
from emrg_tick.state.directory import StateDir

RUNNERS = ("command", "emrgd")


def runners_for(settings: Settings, directory: StateDir) -> dict[str, Runner]:
    # Each run's supervisor loads this package too, and needs neither of these.
    from emrg_tick.runners.command.runner import CommandRunner
    from emrg_tick.runners.emrgd.runner import EmrgdRunner

    return {
        "command": CommandRunner(settings, directory),
        "emrgd": EmrgdRunner(settings, directory),
    }
