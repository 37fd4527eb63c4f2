"""The table of runners, in the order in which they are served: what cannot hang comes first."""

from collections.abc import Mapping
from importlib import import_module
from typing import cast

from emrg_tick.model.settings import Settings
from emrg_tick.runners.base import Runner
from emrg_tick.state.directory import StateDir
from emrg_tick.system.libraries import OnDemand

# Each kind's class, in the module `runner` of the folder of that name.
RUNNERS = {"command": "CommandRunner", "emrgd": "EmrgdRunner"}


def runners_for(settings: Settings, directory: StateDir) -> Mapping[str, Runner]:
    def load(kind: str) -> Runner:
        make = getattr(import_module(f"{__name__}.{kind}.runner"), RUNNERS[kind])
        return cast(Runner, make(settings, directory))

    return OnDemand(RUNNERS, load)
