"""EMRG's projects: which daemon keeps them, and the repository that each one works on."""

import os
import re
from contextlib import suppress
from pathlib import Path

from emrg_tick.model.problems import ConfigError
from emrg_tick.model.settings import Settings
from emrg_tick.model.task import Task
from emrg_tick.system import processes
from emrg_tick.tasks import document

# The older daemon takes this for any project whose repository it cannot find.
_EMRGS_OWN = "argszero/emrg"
_SECONDS_FOR_GIT = 5


def has_newer_daemon(home: Path) -> bool:
    return home.name == "global" or (home / "agents.yml").exists()


def repository(task: Task, settings: Settings) -> str | None:
    """The `owner/repo` that a rant may give in place of the task's project.

    Only the older daemon's prompt for `evolution` reads such rants. To wake any other task for
    one would waste a run.
    """
    if not task.is_a_daemons or task.type != "evolution" or has_newer_daemon(settings.home):
        return None
    if task.repository:
        return task.repository
    folder = _folder(settings.home, task.emrg_agent)
    try:
        return (folder and _origin(folder, settings)) or _EMRGS_OWN
    except OSError:
        # The daemon may have a git of its own, and find another repository with it.
        return _EMRGS_OWN if task.emrg_agent == "emrg" else None


def _folder(home: Path, project: str) -> str | None:
    with suppress(ConfigError):
        for node, _ in document.read(home / "projects.yml").records():
            match node.data():
                case {"name": name, "path": str(path)} if name == project:
                    return path if os.path.isdir(path) else None
    return None


def _origin(folder: str, settings: Settings) -> str | None:
    """The daemon knows an address with a user in it, on any host, and any address on GitHub."""
    argv = ["git", "-C", folder, "remote", "get-url", "origin"]
    said = processes.call(argv, _SECONDS_FOR_GIT, settings.environment).out
    url = said.decode("utf-8", "replace").strip().removesuffix(".git")
    found = re.search(r"(?:github\.com/|@[^/]*:)([^/:]+/[^:]+)$", url)
    return found[1] if found else None
