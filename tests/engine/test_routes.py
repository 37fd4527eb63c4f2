"""The three promises for several tasks and both runners, through sleeps, failed polls, failed
runs, edits, pauses and a clock that is set back.

The judge keeps its own notes, from what the stand-ins saw. It counts in ticks, not in seconds, and
never looks at the product's state.
"""

import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from emrg_tick.model.instants import DAY
from emrg_tick.operations import pausing
from tests.fakes import lark_cli
from tests.fakes.daemon import Daemon
from tests.fakes.rig import Rig

NAMES = ("inbox", "desk")
# So long that every run but a command's first is a wake.
INTERVAL = 300_000_000
EDITS = {"as it was": "", "disabled": "enabled: false,", "typo": "intervall: 5,", "removed": None}


class Judge:
    """For one task."""

    def __init__(self):
        self.edit, self.is_paused = "as it was", False
        self.runs = 0
        # Ids that a search has returned for it; those that no good run has had since; and those
        # that no search has returned and no report of a gap has excused.
        self.found, self.owed, self.unfound = set(), set(), set()
        self.last_poll_failed = False

    @property
    def is_active(self):
        return self.edit == "as it was" and not self.is_paused

    def see_poll(self, ids):
        self.last_poll_failed = ids is None
        self.owed |= (ids or set()) - self.found
        self.found |= ids or set()
        self.unfound -= self.found

    def see_run(self, fails):
        assert self.is_active, "a run started that should not have"
        assert self.owed, "a round was wasted"
        self.runs += 1
        if not fails:
            self.owed.clear()


class Routes(RuleBasedStateMachine):
    @initialize(
        runner=st.sampled_from(["command", "command", "older", "newer"]),
        seconds=st.sampled_from([60, 300]),
        run_time=st.sampled_from([20, 200, 1000]),
        failures=st.sets(st.integers(1, 6)),
    )
    def start(self, runner, seconds, run_time, failures):
        self.folder = tempfile.TemporaryDirectory()
        self.rig = rig = Rig(Path(self.folder.name))
        rig.keep_in_memory()
        self.seconds, self.failures = seconds, failures
        self.judges = {name: Judge() for name in NAMES}
        self.daemon = None if runner == "command" else Daemon(rig, newer=runner == "newer")
        if self.daemon:
            rig.options += ["--daemon-url", self.daemon.url]
            for name in NAMES:
                self.daemon.add(name, INTERVAL, seconds=run_time, status="crashed")
                self.daemon.begin(name)
        rig.scripted.script = lambda name, n: (run_time, "exit status 1" if n in failures else None)
        self.write()
        rig.tick()

    def write(self):
        rest = f"interval: {INTERVAL}, when: {{feishu: {self.seconds}}}"
        rest += "" if self.daemon else ", run: x"
        edits = {name: EDITS[judge.edit] for name, judge in self.judges.items()}
        records = (f"- {{name: {n}, {e} {rest}}}\n" for n, e in edits.items() if e is not None)
        self.rig.write("".join(records))

    def runs_started(self, name):
        return len(self.daemon.tasks[name].rounds if self.daemon else self.rig.starts(name)) - 1

    def step(self, seconds):
        rig = self.rig
        for handler in self.daemon.tasks.values() if self.daemon else ():
            handler.failing = len(handler.rounds) in self.failures
        rig.lark_calls.clear()
        result = rig.tick(seconds)
        assert len(rig.lark_calls) <= 3, "a source was polled twice"
        for name, judge in self.judges.items():
            said = [text for text in result.problems if text.startswith(f'task "{name}"')]
            if rig.lark_calls and judge.is_active:
                judge.see_poll(self.ids_returned())
                verdict = result[name]["conditions"]["feishu"]["verdict"]
                assert (verdict == "unknown") == judge.last_poll_failed
            if judge.is_active and judge.last_poll_failed:
                assert any("feishu is unknown" in text for text in said), "trouble was hidden"
            if any("no good poll" in text for text in said):
                judge.unfound.clear()
            while judge.runs < self.runs_started(name):
                judge.see_run(fails=judge.runs + 1 in self.failures)

    def ids_returned(self):
        if len(self.rig.lark_calls) < 3:
            return None
        call = self.rig.lark_calls[1]
        start = lark_cli.start_of({"--start": call[call.index("--start") + 1]})
        return {one["message_id"] for one in self.rig.account["messages"] if one["at"] >= start}

    @rule(ticks=st.integers(1, 6))
    def tick(self, ticks):
        for _ in range(ticks):
            self.step(60)

    @rule(seconds=st.sampled_from([900, 5 * 3600, 3 * DAY]))
    def sleep(self, seconds):
        self.step(seconds)

    @rule(then=st.sampled_from([0, 60, 300]))
    def message(self, then):
        self.rig.message(id := f"om_{len(self.rig.account['messages'])}")
        for judge in self.judges.values():
            judge.unfound.add(id)
        if then:
            self.step(then)

    @rule(login=st.sampled_from(["ready", "ready", "missing"]))
    def login(self, login):
        self.rig.account["login"] = login

    @rule(name=st.sampled_from(NAMES), edit=st.sampled_from(["as it was", *EDITS]))
    def edit(self, name, edit):
        self.judges[name].edit = edit
        self.write()

    @rule(name=st.sampled_from(NAMES))
    def pause(self, name):
        if self.judges[name].edit != "removed":
            pausing.pause(self.rig.world(), name, None)
            self.judges[name].is_paused = True

    @rule()
    def resume(self):
        pausing.resume_all(self.rig.world())
        for judge in self.judges.values():
            judge.is_paused = False

    @rule(seconds=st.sampled_from([600, 2 * DAY]))
    def set_the_clock_back_for_one_tick(self, seconds):
        self.step(-seconds)
        self.step(seconds + 60)

    def teardown(self):
        if not hasattr(self, "rig"):
            return
        with self.folder:
            try:
                self.put_everything_right()
            finally:
                if self.daemon:
                    self.daemon.server.shutdown()
        for judge in self.judges.values():
            assert (judge.owed, judge.unfound) == (set(), set()), "a message was swallowed"

    def put_everything_right(self):
        self.login("ready")
        self.resume()
        for name in NAMES:
            self.edit(name, "as it was")
        # Long enough for every scripted failure, and for its back-off.
        for _ in range(16):
            self.step(DAY / 2)


TestRoutes = Routes.TestCase
TestRoutes.settings = settings(max_examples=30, stateful_step_count=30)
