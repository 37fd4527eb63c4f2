"""EMRG's data folder: where the older and the newer daemon keep things."""

from pathlib import Path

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


def is_newer(home: Path) -> bool:
    return home.name == "global" or (home / "agents.yml").exists()


def needs_restart_for(home: Path, field: str) -> bool:
    return field in _READ_AT_START and not is_newer(home)


def register(home: Path) -> Path:
    """The list of agents and their folders. A newer daemon takes over the older one's."""
    older = home / "projects.yml"
    is_taken_over = (home / "agents.yml").exists() or (is_newer(home) and not older.exists())
    return home / "agents.yml" if is_taken_over else older


def prompt(home: Path, type: str) -> Path:
    return home / "task-templates" / f"{type}.md"


def log(home: Path) -> Path:
    moved = home / "logs" / "emrgd.log"
    return moved if moved.exists() else home / "emrgd.log"
