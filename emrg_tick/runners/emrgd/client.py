"""emrgd's WebSocket protocol: authenticate, list the tasks, trigger one."""

import json
import logging
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from emrg_tick.model.problems import Severity
from emrg_tick.model.reading import digest
from emrg_tick.model.words import cause, shorten
from emrg_tick.runners.emrgd.folder import TOKEN_FILE
from emrg_tick.system import files

# Seconds for connecting and listing together, and again for each trigger.
TIMEOUT = 5.0


class Away(Exception):
    """The daemon cannot be used. With no severity, that is an ordinary state and not a problem."""

    def __init__(self, why: str, severity: Severity | None = None) -> None:
        super().__init__(why)
        self.severity = severity


class Client:
    """Every method raises Away. No message ever holds the token."""

    def __init__(self, url: str, home: Path, closing: ExitStack) -> None:
        self._url = url
        self._deadline = time.monotonic() + TIMEOUT
        token_file = home / TOKEN_FILE
        self._token = _read_token(token_file)
        with self._talking():
            self._socket = self._connect(closing)
            from websockets.exceptions import ConnectionClosed

            try:
                self._ask({"type": "auth", "token": self._token}, "auth_ok")
            except ConnectionClosed:
                why = f"emrgd rejected the token in {token_file}; check --home, or restart it"
                raise Away(why, Severity.FAILURE) from None

    @property
    def identity(self) -> str:
        """Changes when the daemon restarts."""
        return digest(self._token)[:12]

    def rows(self) -> dict[str, dict[str, Any]]:
        with self._talking():
            rows = self._ask({"type": "list_tasks"}, "tasks_list").get("tasks")
            if not isinstance(rows, list):
                raise ValueError("its task list is not a list")
            return {str(row.get("name")): row for row in rows if isinstance(row, dict)}

    def trigger(self, name: str) -> str:
        """`triggered`, `running`, or the daemon's error."""
        self._deadline = time.monotonic() + TIMEOUT
        with self._talking():
            reply = self._ask({"type": "trigger_task", "name": name}, "trigger_result")
        return self._scrubbed(reply.get("error") or reply.get("result"))

    def _connect(self, closing: ExitStack) -> Any:
        url = urlsplit(self._url)
        address = (url.hostname, url.port or (443 if url.scheme == "wss" else 80))
        try:
            direct = closing.enter_context(socket.create_connection(address, TIMEOUT))
        except OSError:
            raise Away(f"emrgd is not listening at {self._url}") from None
        direct.settimeout(None)
        from websockets.sync.client import connect

        # A socket of our own rules out proxies and redirects, and a logger that is off keeps
        # the frames out of any debug log.
        silent = logging.Logger("emrgd")
        silent.disabled = True
        return closing.enter_context(
            connect(
                self._url,
                sock=direct,
                proxy=None,
                compression=None,
                logger=silent,
                open_timeout=self._left(),
                ping_interval=None,
                close_timeout=0.2,
                max_size=16 * 2**20,
            )
        )

    def _ask(self, request: dict[str, str], kind: str) -> dict[str, Any]:
        """There are no request ids, and broadcasts come at any time: match the reply by type."""
        self._socket.send(json.dumps(request))
        while True:
            data, frame = self._socket.recv(self._left()), None
            # The daemon writes NaN and lone surrogates, which orjson refuses.
            with suppress(ValueError, RecursionError):
                frame = json.loads(data)
            if not isinstance(frame, dict):
                continue
            if frame.get("type") == kind and frame.get("name") in (None, request.get("name")):
                return frame
            if "type" not in frame and "error" in frame:
                why = f"emrgd refused {request['type']}: {self._scrubbed(frame['error'])}"
                raise Away(why, Severity.FAILURE)

    def _left(self) -> float:
        if (seconds := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return seconds

    def _scrubbed(self, text: object) -> str:
        return shorten(str(text).replace(self._token, "<token>"))

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except Away:
            raise
        except TimeoutError:
            why = f"emrgd at {self._url} did not answer in {TIMEOUT:g} seconds"
            raise Away(why, Severity.WARNING) from None
        except Exception as error:
            why = f"cannot talk to emrgd at {self._url}: {self._scrubbed(cause(error))}"
            raise Away(why, Severity.WARNING) from None


def _read_token(path: Path) -> str:
    try:
        token = files.read(path, 2**20).decode("utf-8-sig", "replace").strip()
    except FileNotFoundError:
        token = ""
    except OSError as error:
        raise Away(f"cannot read {path}: {cause(error)}", Severity.FAILURE) from None
    if not token:
        raise Away(f"emrgd is not running (no token in {path})")
    return token
