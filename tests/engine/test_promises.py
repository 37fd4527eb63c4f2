"""The promises, held against any order of ticks, messages, rants, failures and downtime."""

import tempfile
from itertools import pairwise
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from emrg_tick.model.instants import DAY
from tests.fakes.rig import Rig

RUN = st.tuples(st.sampled_from([1, 50, 200, 1000]), st.sampled_from([None, None, "exit status 1"]))


class Promises(RuleBasedStateMachine):
    @initialize(
        interval=st.sampled_from([420, 3600, 200_000]),
        feishu=st.sampled_from([60, 150, 300]),
        rant=st.sampled_from([60, 600]),
        cap=st.sampled_from(["null", 3]),
        script=st.lists(RUN, max_size=12),
    )
    def start(self, interval, feishu, rant, cap, script):
        self.folder = tempfile.TemporaryDirectory()
        self.rig = rig = Rig(Path(self.folder.name))
        self.floors = {"feishu": feishu, "rant": rant}
        window = "{from: '00:20', to: '01:00', interval: 540}"
        common = f"interval: {interval}, timezone: UTC, schedule: [{window}], run: x"
        rig.write(f"""
            - {{name: inbox, {common}, when: {self.floors}, max_wakes_per_day: {cap}}}
            - {{name: plain, {common}}}
        """)
        rig.keep_in_memory()
        rig.scripted.script = lambda name, n: script[n] if n < len(script) else (1, None)
        # The judge's own notes: each run's causes, each message's time, and each good poll's.
        self.causes, self.sent, self.good_polls = [], {}, []
        # When a search first returned each message.
        self.found = {}
        self.step(0)

    def step(self, seconds):
        rig = self.rig
        rig.lark_calls.clear()
        result = rig.tick(seconds)
        if result["inbox"]["trigger"] == "delivered":
            self.causes.append(result["inbox"]["causes"])
        if len(rig.lark_calls) == 3:
            gap = rig.now - self.good_polls[-1] if self.good_polls else 0
            assert gap <= DAY + 5 or "no good poll" in result.said
            self.good_polls.append(rig.now)
            for id, at in self.sent.items():
                if at >= int(rig.now) - DAY:
                    self.found.setdefault(id, rig.now)

    @rule(ticks=st.integers(1, 12), late=st.integers(-3, 3))
    def tick(self, ticks, late):
        for _ in range(ticks):
            self.step(60 + late)

    @rule(seconds=st.sampled_from([900, 20 * 3600, 3 * DAY]))
    def downtime(self, seconds):
        self.step(seconds)

    @rule(direct=st.booleans())
    def message(self, direct):
        id = f"om_{len(self.sent)}"
        self.sent[id] = self.rig.now
        self.rig.message(id, chat_type="p2p" if direct else "group")

    @rule(status=st.sampled_from(["pending", "completed"]))
    def rant(self, status):
        self.rig.rant(status)

    @rule(login=st.sampled_from(["ready", "missing"]))
    def login(self, login):
        self.rig.account["login"] = login

    def runs(self):
        return zip(self.rig.scripted.runs["inbox"], self.causes, strict=True)

    @invariant()
    def no_wake_comes_under_its_floor(self):
        gaps = (later - earlier for earlier, later in pairwise(self.rig.starts()))
        for gap, causes in zip(gaps, self.causes[1:], strict=True):
            if "cadence" not in causes:
                assert gap >= min(self.floors[cause] for cause in causes) - 5

    @invariant()
    def no_wake_for_messages_comes_without_a_message_that_no_good_run_has_had(self):
        last_good = 0
        for run, causes in self.runs():
            if causes == ["feishu"]:
                assert any(last_good <= at <= run.started for at in self.found.values())
            last_good = last_good if run.failure else run.started

    @invariant()
    def when_never_makes_the_nth_run_later(self):
        woken, plain = self.rig.starts("inbox"), self.rig.starts("plain")
        assert len(woken) >= len(plain)
        assert all(early <= late for early, late in zip(woken, plain, strict=False))

    def teardown(self):
        if not hasattr(self, "rig"):
            return
        with self.folder:
            self.rig.account["login"] = "ready"
            # Long enough for every scripted failure, and for the cap to open after each third.
            for _ in range(20):
                self.step(DAY / 2)
            # A message that no search returned fell into a gap, which `step` saw reported.
            good_starts = [run.started for run, _ in self.runs() if not run.failure]
            assert all(at <= max(good_starts) for at in self.found.values())


TestPromises = Promises.TestCase
TestPromises.settings = settings(max_examples=30, stateful_step_count=25)
