"""The tick is killed before each of its steps in turn, and later ticks must put things right."""

import json
import sys

import psutil

from emrg_tick.model.reading import handle_of
from tests.fakes import programs
from tests.fakes.daemon import Daemon
from tests.fakes.rig import Rig
from tests.fakes.sources import SOURCES

DIED = 99


class Scene:
    """A warmed-up task with a new item, just before the tick that is to be killed."""

    def __init__(self, home, runner, failed_once, condition):
        self.rig = rig = Rig(home)
        rig.scripted = None
        self.daemon = Daemon(rig, newer=False) if runner == "emrgd" else None
        if self.daemon:
            rig.options += ["--daemon-url", self.daemon.url]
            self.handler = self.daemon.add("inbox", 90000)
        self.source = SOURCES[condition](rig)
        when = f"{condition}: 60" if self.daemon else self.source.when()
        rig.task(f"interval: 90000, when: {{{when}}}" + ("" if self.daemon else ", run: AGENT"))
        self.tick()
        self.handle = self.source.add()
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
        return crash(self.rig, step, "--quiet")

    def close(self):
        wait_for_leftovers(self.rig)
        self.source.close()
        if self.daemon:
            self.daemon.server.shutdown()


def crash(rig, step, *words):
    argv = [sys.executable, programs.FAKES / "crash.py", step, *rig.argv(*words)]
    return programs.run(*argv, env={"SCENE": str(rig.home)})


def wait_for_leftovers(rig):
    def is_left_over(process):
        try:
            return process.environ().get("SCENE") == str(rig.home)
        except (psutil.Error, OSError):
            return False

    programs.until(lambda: not any(map(is_left_over, psutil.process_iter())))


def crash_at_every_fourth_step(tmp_path, part, runner, failed_once, condition):
    """Asserts that the item leads to one run each time."""
    scene = Scene(tmp_path / "0" / "home", runner, failed_once, condition)
    steps = scene.crash_at(0).stdout.split()
    scene.close()
    assert {"os.rename", "fsync", "sendall" if scene.daemon else "subprocess.Popen"} <= set(steps)

    for step in range(part + 1, len(steps) + 1, 4):
        where = f"step {step}: {steps[step - 1]}"
        scene = Scene(tmp_path / str(step) / "home", runner, failed_once, condition)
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
        seen = scene.rig.seen(condition=condition)
        assert list(map(handle_of, seen)) == [scene.handle], where
        assert list(scene.rig.state_dir.glob("*.tmp")) == [], where
