"""The table of runners, in the order in which they are served: what cannot hang comes first."""

from emrg_tick.model.settings import Settings
from emrg_tick.runners.base import Runner
from emrg_tick.state.directory import StateDir

RUNNERS = ("command", "emrgd")


def new_runner(settings: Settings, directory: StateDir, kind: str) -> Runner:
    """Only the one that a task needs is loaded."""
    if kind == "command":
        from emrg_tick.runners.command.runner import CommandRunner

        return CommandRunner(settings, directory)
    from emrg_tick.runners.emrgd.runner import EmrgdRunner

    return EmrgdRunner(settings, directory)
