"""Filling an account into an example that `init` has written."""

import json

import yaml

# The source of each example that has an agent.
SOURCE_OF = {name: name for name in ("feishu", "mail", "github", "files", "telegram")}
SOURCE_OF["digest"] = "feed"


def point_at(rig, source, **more):
    """The task may then run at any hour. Returns its name."""
    (record,) = yaml.safe_load(rig.file.read_text("utf-8"))
    record.pop("hours", None)
    conditions = record.get("when") or record["collect"]
    if source.name == "files":
        source.folder = rig.home / "scans"
    elif source.options:
        conditions[source.name] |= source.options
    rig.write(json.dumps([record | more], ensure_ascii=False))
    return record["name"]


def what_came_of(rig, source):
    """The texts that an example has delivered."""
    if source.name in ("files", "feed"):
        return [path.read_text("utf-8") for path in rig.home.glob("*.md")]
    return source.delivered()
