"""Adding records to the end of a YAML list, and leaving every other character where it is."""

import textwrap
from collections.abc import Collection
from contextlib import suppress

from emrg_tick.model.problems import ConfigError
from emrg_tick.tasks import edit, nodes
from emrg_tick.tasks.document import Document
from emrg_tick.tasks.splice import Splicer


def append(old: Document, added: Document) -> Document:
    """It is proved by reading the result back. Raises ConfigError."""
    root, _ = nodes.whole(old)
    records = [node for node, _ in nodes.records(added)]
    splicer = Splicer(old)
    if root and not root.bare:
        text = splicer.add_items(root, [edit.on_one_line(record) for record in records])
    else:
        text = splicer.add_lines(
            textwrap.indent(added.text, " " * (root.start.column if root else 0))
        )
    result = Document(old.path, text, old.saved)
    expected = [node.data() for node in (*(root.items if root else ()), *records)]
    with suppress(ConfigError):
        if [node.data() for node, _ in nodes.records(result)] == expected:
            return result
    raise ConfigError(
        f"{old.path.name}: nothing can be added to its end without changing what is there; end its "
        "last line, and remove any --- or ... after the last record"
    )


def with_files_in(
    folder: str, tasks: Document, files: Collection[str], moves_cwd: bool
) -> Document:
    """The same tasks, for when their files lie in a folder beside the task file."""
    for index, (record, _) in enumerate(list(nodes.records(tasks))):
        fields = record.data()
        paths = {key: fields[key] for key in ("cwd", "stdin") if key in fields}
        if watched := fields.get("when", {}).get("files"):
            paths["when.files.path"] = watched["path"]
        if moves_cwd:
            paths.setdefault("cwd", "")
        for key in () if moves_cwd else ("run", "on_success"):
            words = fields[key] if isinstance(fields.get(key), list) else ()
            paths |= {f"{key}.{n}": word for n, word in enumerate(words) if word in files}
        for key, path in paths.items():
            tasks = edit.change(tasks, index, key.split("."), f"{folder}/{path}".rstrip("/"))
    return tasks
