"""All that a tick touches. Tests and simulations put their own parts in."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from emrg_tick.conditions.lark import Lark
from emrg_tick.instants import Instant
from emrg_tick.runners import RUNNERS
from emrg_tick.runners.base import Runner
from emrg_tick.settings import Settings
from emrg_tick.state.folder import Folder, Overlay


@dataclass(frozen=True)
class World:
    settings: Settings
    folder: Folder
    runners: Mapping[str, Runner]
    lark: Lark
    clock: Callable[[], Instant]


def real_world(settings: Settings, read_only: bool = False) -> World:
    folder = (Overlay if read_only or settings.dry_run else Folder)(settings.state_dir)
    runners = {kind: make(settings, folder) for kind, make in RUNNERS.items()}
    return World(settings, folder, runners, Lark(settings.lark_cli), settings.clock)
