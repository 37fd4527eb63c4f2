"""EMRG's data folder: where the older and the newer daemon keep things."""

from pathlib import Path

from emrg_tick.tasks.projects import has_newer_daemon

TOKEN_FILE = "emrgd.token"
RESTART = "`emrg server restart`"
# The task types whose prompts come with the daemon. Such a prompt beats a file of the user's.
OLDER_TYPES = ("evolution", "paper", "open-source", "promote")
NEWER_TYPES = (
    *OLDER_TYPES,
    *(
        "competition",
        "feishu",
        "free-open-source",
        "ios-app",
        "journal",
        "life-review",
        "self-media",
    ),
)
# The fields that the older daemon reads, which it does only as it starts.
_READ_AT_START = ("name", "type", "config", "interval", "enabled", "sandbox")


def needs_restart(home: Path) -> bool:
    """Whether the daemon reads its files only as it starts."""
    return not has_newer_daemon(home)


def needs_restart_for(home: Path, field: str) -> bool:
    return field in _READ_AT_START and needs_restart(home)


def register(home: Path) -> Path:
    """The list of agents and their folders. A newer daemon takes over the older one's."""
    older = home / "projects.yml"
    newer = home / "agents.yml"
    is_taken_over = newer.exists() or (has_newer_daemon(home) and not older.exists())
    return newer if is_taken_over else older


def config(home: Path) -> Path:
    return home / "config.toml"


def prompt(home: Path, type: str) -> Path:
    return home / "task-templates" / f"{type}.md"


def log(home: Path) -> Path:
    moved = home / "logs" / "emrgd.log"
    return moved if moved.exists() else home / "emrgd.log"
