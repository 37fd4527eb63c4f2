"""cron: one line in the user's crontab, known by the comment at its end."""

import re
import shlex
from contextlib import suppress

from emrg_tick.model.problems import ConfigError, Doubt, Failure
from emrg_tick.schedulers.base import Scheduler, call, require
from emrg_tick.schedulers.entry import ID, Entry

_EVERY_MINUTE = "* * * * * "
# Vixie cron and its heirs refuse, or silently cut, a longer command.
_MAX_COMMAND = 990
# BusyBox cuts a line at any #.
_HASH = r'''"$(printf '\043')"'''


class Cron(Scheduler):
    def render(self, entry: Entry) -> dict[str, str]:
        command = f"{' '.join(map(_quoted, entry.argv))} # {entry.id}"
        if (size := len(command.encode())) > _MAX_COMMAND:
            raise ConfigError(
                f"the entry is {size} bytes long and cron takes {_MAX_COMMAND}; name only the "
                "folders that your tasks need with --env PATH=..., or use another --scheduler"
            )
        return {"crontab": f"{_EVERY_MINUTE}{command}\n"}

    def install(self, entry: Entry) -> None:
        line, lines = self.render(entry)["crontab"].encode(), _read()
        position = next((n for n, old in enumerate(lines) if _is_ours(old, entry.id)), len(lines))
        others = [old for old in lines if not _is_ours(old, entry.id)]
        if position == len(others) and others and not others[-1].endswith(b"\n"):
            line = b"\n" + line
        require(["crontab", "-"], b"".join([*others[:position], line, *others[position:]]))
        if line.strip() not in map(bytes.strip, _read()):
            raise Failure("the entry is not in the crontab that was read back; try again")

    def uninstall(self, id: str) -> None:
        others = b"".join(line for line in _read() if not _is_ours(line, id))
        require(["crontab", "-" if others else "-r"], others)

    def entries(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for line in _read():
            id = line.rstrip().rpartition(b" # ")[2].decode("ascii", "replace")
            if ID.fullmatch(id) and _is_ours(line, id):
                found[id] = []
                with suppress(ValueError):
                    command = line.decode().split(None, 5)[-1].replace(_HASH, "'#'")
                    found[id] = shlex.split(command.replace("\\%", "%"))[:-2]
        return found

    def check(self, id: str) -> None:
        import psutil

        is_hidden = True
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if process.name() in ("cron", "crond") or "crond" in process.cmdline()[:2]:
                    return
                is_hidden = is_hidden and process.pid != 1
        if is_hidden:
            raise Doubt(
                "cannot tell if a cron daemon is running, as other users' processes are hidden"
            )
        raise Failure("no cron daemon is running; start it, as with `sudo service cron start`")


def _quoted(word: str) -> str:
    """Crons differ in what they do to these characters, so each goes where they all agree."""
    escapes = {"%": "\\%", "#": _HASH, "\\": "'\\'"}
    parts = re.split(r"([%#\\])", word)
    return "".join(escapes.get(part) or shlex.quote(part) for part in parts if part) or "''"


def _is_ours(line: bytes, id: str) -> bool:
    return line.rstrip().endswith(f" # {id}".encode()) and not line.lstrip().startswith(b"#")


def _read() -> list[bytes]:
    done = call(["crontab", "-l"])
    # Taking any other failure for an empty crontab would wipe the user's.
    if done.status and b"no crontab" not in done.err and b"No such file" not in done.err:
        raise Failure(f"`crontab -l` failed with {done.complaint}")
    return done.out.splitlines(keepends=True)
