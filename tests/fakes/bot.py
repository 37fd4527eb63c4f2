"""A task with `agent` on a stand-in source, with a stand-in agent under real supervisors."""

import json
import os
from contextlib import suppress

from tests.fakes import programs
from tests.fakes.sources import SOURCES


def with_an_agent(name, rig, **options):
    """The source of that name, with all that `Answering` adds."""
    return type(name, (Answering, SOURCES[name]), {})(rig, **options)


class Answering:
    def __init__(self, rig, **options):
        super().__init__(rig, **options)
        self.agent = rig.home / "agent"
        self.agent.mkdir()
        programs.stand_in(self.agent, "claude", "claude.py", self.agent)
        os.environ["PATH"] = f"{self.agent}{os.pathsep}{os.environ['PATH']}"
        self.task()

    def record(self, fields="", name="inbox", how="agent: claude, prompt: Be kind.", **options):
        return f"- {{name: {name}, when: {{{self.when(**options)}}}, {how}, {fields}}}\n"

    def task(self, fields="", **more):
        self.rig.write(self.record(fields, **more))

    def steer(self, name, text=""):
        """With None, that steering ends."""
        path = self.agent / name
        path.unlink(missing_ok=True) if text is None else path.write_text(text, "utf-8")

    def answers(self, **answer):
        self.steer("answer", json.dumps(answer))

    def calls(self):
        found = []
        for path in sorted(self.agent.glob("call-*")):
            # One may be half-written.
            with suppress(ValueError):
                found.append(json.loads(path.read_bytes()))
        return found

    def texts(self):
        """For each call, the texts of its new messages."""
        return [[item["text"] for item in call["data"]["items"]] for call in self.calls()]

    def start(self, fields="", **more):
        """Write the task, and make the first check."""
        self.task(fields, **more)
        if self.name == "feishu":
            self.set()
        assert self.tick().problems == []
        return self

    def items(self):
        """Those of the last call."""
        return self.calls()[-1]["data"]["items"]

    def tick(self, after=60, *more):
        return self.rig.tick(after, "--wait", *more)

    def close(self):
        self.steer("hold", None)
        self.rig.settle()
        super().close()
