"""The promises, held against any order of ticks, messages, rants, failures and downtime."""

import tempfile
from itertools import pairwise
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from emrg_tick.instants import DAY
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
        # Each run's causes and message ids; each message's time; the reported gaps.
        self.runs, self.sent, self.gaps = [], {}, []
        self.step(0)

    def step(self, seconds):
        result = self.rig.tick(seconds)
        if result["inbox"]["trigger"] == "delivered":
            self.runs.append((result["inbox"]["causes"], self.rig.state().run.ids))
        if "no good poll" in result.said:
            answer = self.rig.state().answers["feishu"]
            self.gaps.append((answer.at - answer.gap - 1, answer.at - DAY))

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

    def served(self):
        runs = zip(self.rig.scripted.runs["inbox"], self.runs, strict=True)
        return [id for run, (_, ids) in runs if not run.failure for id in ids]

    @invariant()
    def no_wake_comes_under_its_floor(self):
        gaps = (later - earlier for earlier, later in pairwise(self.rig.starts()))
        for gap, (causes, _) in zip(gaps, self.runs[1:], strict=True):
            if "cadence" not in causes:
                assert gap >= min(self.floors[cause] for cause in causes) - 5

    @invariant()
    def no_id_is_woken_twice_unless_its_run_failed(self):
        assert len(self.served()) == len(set(self.served()))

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
            for id, at in self.sent.items():
                excused = any(start <= at < end for start, end in self.gaps)
                assert excused or id in self.served()


TestPromises = Promises.TestCase
TestPromises.settings = settings(max_examples=60, stateful_step_count=25)
