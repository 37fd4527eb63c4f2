"""emrgd in simulated time, behind a real WebSocket server on a free loopback port."""

import json
import logging
import os
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve


@dataclass
class Handler:
    interval: int
    timer: float | None
    seconds: float = 30
    failing: bool = False
    slowed: bool = False
    enabled: bool = True
    # A stalled timer stands at zero and never fires, as after a sleep.
    stalled: bool = False
    started: float | None = None
    doomed: bool = False
    recorded: float | None = None
    # What a newer daemon says of a round that it does not record.
    status: str | None = None
    type: str = "feishu"
    # The agent's last words in a round, or None for one that is cut off at its limit of tools.
    answer: str | None = "All is well.\n\nROUND DONE"
    # Whether the daemon knows its agent's folder.
    is_registered: bool = True
    rounds: list = field(default_factory=list)


class Daemon:
    def __init__(self, rig, newer):
        self.rig, self.newer = rig, newer
        self.tasks = {}
        self.requests = []
        self.silent = False
        # Called with each request before it is answered. It may return a reply of its own.
        self.meddle = lambda request: None
        self.starts = 0
        (rig.home / "config.toml").write_text("[llm]\nauto_compact_threshold = 0.7\n")
        self.restart()
        quiet = logging.Logger("fake emrgd")
        quiet.disabled = True
        self.server = serve(self.converse, "127.0.0.1", 0, logger=quiet)
        self.url = f"ws://127.0.0.1:{self.server.socket.getsockname()[1]}"
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def add(self, name, interval, **more):
        self.tasks[name] = Handler(interval, self.rig.now + interval, **more)
        return self.tasks[name]

    def restart(self):
        self.starts += 1
        self.token = f"secret-token-{self.starts}"
        (self.rig.home / "emrgd.token").write_text(self.token + "\n")
        for task in self.tasks.values():
            task.started, task.timer = None, self.rig.now + task.interval

    @property
    def triggers(self):
        return [request["name"] for request in self.requests if request["type"] == "trigger_task"]

    def begin(self, name, at=None):
        task = self.tasks[name]
        task.started, task.timer, task.doomed = at or self.rig.now, None, task.failing
        task.rounds.append(task.started)
        self.note(name, task.started, type="message", role="user", content="the prompt")
        call = {"id": "call_1", "type": "function", "function": {"name": "bash"}}
        self.note(
            name, task.started, type="message", role="assistant", content="", tool_calls=[call]
        )
        self.note(name, task.started, type="tool_result", content="the secret text", error=False)

    def history(self, name):
        session = name if self.newer else f"emrg-evolution-{name}"
        return self.rig.home / "agent" / ".emrg" / "sessions" / session / "history.jsonl"

    def note(self, name, at, **line):
        self.history(name).parent.mkdir(parents=True, exist_ok=True)
        line = {"timestamp": datetime.fromtimestamp(at).isoformat()} | line
        day = self.history(name).with_name(f"history_{datetime.fromtimestamp(at):%y%m%d}.jsonl")
        # Whether a newer daemon keeps a file for each day is not known, so this one does not.
        for path in [self.history(name)] + [day] * (not self.newer):
            with path.open("a", encoding="utf-8") as file:
                file.write(json.dumps(line, ensure_ascii=False) + "\n")

    def chat(self, name, at, answer=None):
        """A person writes in the task's session. With no answer, the agent is still at work."""
        self.note(name, at, type="message", role="user", content="How is it going?")
        self.note(name, at, type="tool_result", content="fine", error=False)
        if answer is not None:
            self.note(name, at, type="message", role="assistant", content=answer)

    def compact(self, name):
        kept = self.history(name).read_bytes().splitlines(keepends=True)[-5:]
        summary = {"timestamp": datetime.fromtimestamp(self.rig.now).isoformat(), "type": "summary"}
        self.history(name).write_bytes(b"".join([json.dumps(summary).encode(), b"\n", *kept]))

    def stop_cleanly(self):
        """As the older daemon does, which records a round that it cuts short."""
        for name, task in self.tasks.items():
            if task.started:
                task.recorded = task.started
                self.log(f"{name}.jsonl", {"work": "", "tool_count": 1}, self.rig.now)
        (self.rig.home / "emrgd.token").unlink()

    def log(self, file, row, at):
        path = self.rig.home / "logs" / "task-runs" / file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(row) + "\n")
        os.utime(path, (at, at))

    def catch_up(self):
        for name, task in self.tasks.items():
            while task.enabled:
                if task.started and (end := task.started + task.seconds) <= self.rig.now:
                    if not task.doomed:
                        task.recorded = task.started
                        work = "" if task.answer is None else "done"
                        self.log(f"{name}.jsonl", {"work": work, "tool_count": 3}, end)
                        if task.answer is not None:
                            self.note(
                                name, end, type="message", role="assistant", content=task.answer
                            )
                    elif task.status:
                        self.log(f"{name}.heartbeat.json", {"status": task.status}, end)
                    task.started, task.timer = None, end + task.interval * (8 if task.slowed else 1)
                elif task.timer and task.timer <= self.rig.now and not task.stalled:
                    self.begin(name, task.timer)
                else:
                    break

    def row(self, name, task):
        timer = task.timer if task.enabled else None
        row = {
            "name": name,
            "running": task.started is not None,
            "started_at": task.started,
            "next_run_in_seconds": timer and max(0, int(timer - self.rig.now)),
            "interval": task.interval,
            "last_run_at": task.recorded and datetime.fromtimestamp(task.recorded).isoformat(),
            "recent_runs": [],
            "saturation": {"heartbeat_interval": 28800, "heartbeat_active": task.slowed},
            "session_id": self.history(name).parent.name,
        }
        folder = str(self.rig.home / "agent") if task.is_registered else name
        row["agent_path" if self.newer else "project_path"] = folder
        if self.newer:
            row |= {"next_run_at": timer, "effective_interval": task.interval, "agent": name}
            row |= {"enabled": task.enabled, "type": task.type} | (
                {} if task.enabled else {"saturation": {}}
            )
        return row

    def reply(self, request):
        self.catch_up()
        if request["type"] == "list_tasks":
            listed = {name: task for name, task in self.tasks.items() if task.enabled or self.newer}
            return {"type": "tasks_list", "tasks": [self.row(*item) for item in listed.items()]}
        name = request["name"]
        if not (task := self.tasks.get(name)) or not task.enabled:
            return {"type": "trigger_result", "error": f"task '{name}' not found"}
        result = "running" if task.started else "triggered"
        if not task.started:
            task.slowed = task.stalled = False
            self.begin(name)
        return {"type": "trigger_result", "name": name, "result": result, "detail": ""}

    def converse(self, socket):
        with suppress(ConnectionClosed):
            if json.loads(socket.recv()) != {"type": "auth", "token": self.token}:
                return
            socket.send(json.dumps({"type": "auth_ok"}))
            for frame in socket:
                self.requests.append(request := json.loads(frame))
                if not self.silent:
                    reply = self.meddle(request) or self.reply(request)
                    socket.send(json.dumps({"type": "model_set", "temperature": float("nan")}))
                    socket.send(json.dumps(reply))
