"""The tick is killed before each of its steps in turn, and later ticks must put things right."""

import json
import sys

import psutil
import pytest

from tests.fakes import programs
from tests.fakes.daemon import Daemon
from tests.fakes.rig import Rig

DIED = 99
# Each part takes every fourth step. On Windows, where a process starts slowly, one part runs.
PARTS = range(1 if programs.WINDOWS else 4)


class Scene:
    """A warmed-up task with a new message, just before the tick that is to be killed."""

    def __init__(self, home, runner, failed_once):
        self.rig = rig = Rig(home)
        rig.scripted = None
        self.daemon = Daemon(rig, newer=False) if runner == "emrgd" else None
        if self.daemon:
            rig.options += ["--daemon-url", self.daemon.url]
            self.handler = self.daemon.add("inbox", 90000)
        rig.task("interval: 90000, when: {feishu: 60}" + ("" if self.daemon else ", run: AGENT"))
        self.tick()
        rig.message("om_1")
        if failed_once:
            self.fail(True)
            self.tick()
            self.fail(False)
        rig.install_lark()
        rig.now += 120

    def fail(self, failing):
        if self.daemon:
            self.handler.failing = failing
        elif failing:
            (self.rig.home / "fail").touch()
        else:
            (self.rig.home / "fail").unlink()

    def tick(self):
        result = self.rig.tick(60)
        self.rig.settle()
        return result

    def runs(self):
        return len(self.handler.rounds if self.daemon else self.rig.agent_runs())

    def crash_at(self, step):
        argv = [sys.executable, programs.FAKES / "crash.py", step, *self.rig.argv("--quiet")]
        return programs.run(*argv, env={"SCENE": str(self.rig.home)})

    def close(self):
        programs.until(lambda: not any(map(self.is_left_over, psutil.process_iter())))
        if self.daemon:
            self.daemon.server.shutdown()

    def is_left_over(self, process):
        try:
            return process.environ().get("SCENE") == str(self.rig.home)
        except (psutil.Error, OSError):
            return False


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("failed_once", [False, True], ids=["new message", "given back"])
@pytest.mark.parametrize("runner", ["command", "emrgd"])
def test_a_message_leads_to_one_run_wherever_the_tick_dies(tmp_path, runner, failed_once, part):
    scene = Scene(tmp_path / "0" / "home", runner, failed_once)
    steps = scene.crash_at(0).stdout.split()
    scene.close()
    assert {"os.rename", "fsync", "sendall" if scene.daemon else "subprocess.Popen"} <= set(steps)

    for step in range(part + 1, len(steps) + 1, 4):
        where = f"step {step}: {steps[step - 1]}"
        scene = Scene(tmp_path / str(step) / "home", runner, failed_once)
        before = scene.runs()
        # A quick run can end before the tick does, which spares the tick its last few steps.
        assert scene.crash_at(step).returncode == DIED or step > len(steps) - 3, where
        for path in scene.rig.state_dir.glob("*.json"):
            json.loads(path.read_bytes())
        # At once, so as to race with a supervisor that the dead tick may have started.
        for _ in range(4):
            result = scene.tick()
        scene.close()
        assert (scene.runs() - before, result.problems) == (1, []), where
        assert scene.rig.shared()["seen"] == ["om_1"], where
        assert list(scene.rig.state_dir.glob("*.tmp")) == [], where
