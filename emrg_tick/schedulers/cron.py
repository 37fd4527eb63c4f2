"""cron: one line in the user's crontab, known by the comment at its end."""

import shlex
from contextlib import suppress

from emrg_tick.model.problems import ConfigError, Failure
from emrg_tick.schedulers.base import Scheduler, ask, order
from emrg_tick.schedulers.entry import Entry

_EVERY_MINUTE = "* * * * * "
# Vixie cron and its heirs refuse, or silently cut, a longer command.
_MAX_COMMAND = 990


class Cron(Scheduler):
    def render(self, entry: Entry) -> dict[str, str]:
        # % means a newline unless escaped. Crons differ on \\, so '' keeps backslashes apart.
        command = shlex.join(entry.argv).replace("\\", "\\''").replace("%", "\\%")
        command += f" # {entry.id}"
        if (size := len(command.encode())) > _MAX_COMMAND:
            raise ConfigError(
                f"the entry is {size} bytes long and cron takes {_MAX_COMMAND}; name only the "
                "folders that your tasks need with --env PATH=..., or use another --scheduler"
            )
        return {"crontab": f"{_EVERY_MINUTE}{command}\n"}

    def install(self, entry: Entry) -> None:
        line, lines = self.render(entry)["crontab"].encode(), _read()
        place = next((n for n, old in enumerate(lines) if _is_ours(old, entry.id)), len(lines))
        others = [old for old in lines if not _is_ours(old, entry.id)]
        if place == len(others) and others and not others[-1].endswith(b"\n"):
            line = b"\n" + line
        order(["crontab", "-"], b"".join([*others[:place], line, *others[place:]]))

    def uninstall(self, id: str) -> None:
        others = b"".join(line for line in _read() if not _is_ours(line, id))
        order(["crontab", "-" if others else "-r"], others)

    def installed(self, id: str) -> list[str] | None:
        for line in _read():
            if _is_ours(line, id):
                with suppress(ValueError):
                    command = line.decode().split(None, 5)[-1].replace("\\%", "%")
                    return shlex.split(command)[:-2]
                return []
        return None

    def trouble(self, id: str) -> str | None:
        import psutil

        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if process.name() in ("cron", "crond"):
                    return None
        return "no cron daemon is running; start it, as with `sudo service cron start`"


def _is_ours(line: bytes, id: str) -> bool:
    return line.rstrip().endswith(f" # {id}".encode()) and not line.lstrip().startswith(b"#")


def _read() -> list[bytes]:
    done = ask(["crontab", "-l"])
    # Taking any other failure for an empty crontab would wipe the user's.
    if done.status and b"no crontab" not in done.err and b"No such file" not in done.err:
        raise Failure(f"`crontab -l` failed with {done.complaint}")
    return done.out.splitlines(keepends=True)
