"""The table of runners, in the order in which they are served: what cannot hang comes first."""

from importlib import import_module

from emrg_tick.model.settings import Settings
from emrg_tick.runners.base import Runner
from emrg_tick.state.directory import StateDir

# Each kind's class, in the module `runner` of the folder of that name.
RUNNERS = {"command": "CommandRunner", "emrgd": "EmrgdRunner"}


class Runners(dict[str, Runner]):
    """A runner is loaded when a task first needs it. Most task files need only one."""

    def __init__(self, settings: Settings, directory: StateDir) -> None:
        self._settings, self._directory = settings, directory

    def __missing__(self, kind: str) -> Runner:
        make = getattr(import_module(f"{__name__}.{kind}.runner"), RUNNERS[kind])
        self[kind] = make(self._settings, self._directory)
        return self[kind]
