"""Arrivals, bad items, outages, batches, edits and kills, before a judge that knows only what
the scripted agent was given and what the ticks reported."""

import math
import os
import random
from collections import Counter
from contextlib import suppress

import pytest

from emrg_tick.model.instants import DAY
from emrg_tick.model.reading import handle_of
from emrg_tick.model.run import ItemResult, Kind
from emrg_tick.simulation.memory import MemoryDir
from tests.fakes.rig import Played, handles


class Killed(BaseException):
    pass


class Mortal(MemoryDir):
    """The tick dies at its nth write from now."""

    writes_left = math.inf

    def write(self, name, data):
        self.writes_left -= 1
        if self.writes_left == 0:
            raise Killed
        super().write(name, data)


class Month:
    def __init__(self, rig, source, chance, styles):
        self.rig, self.source, self.chance = rig, source, chance
        rig.memory = Mortal()
        self.good, self.said, self.styles, self.share_killed = [], "", styles, 0.1
        # Whether an outage goes on, and if so whether its words are known.
        self.outage, self.has_met_the_outage, self.runs_in_outages = None, False, 0
        # What the agent really did, and which of that it did not get to say.
        self.did, self.unsaid = Counter(), Counter()
        # Once runs have reported, what one does without a word may be given to another.
        self.has_reported, self.in_doubt = False, set()
        rig.scripted.play = self.play_run
        self.edit()

    def play_run(self, run, *_):
        assert len(handles(run)) <= self.limit
        self.unsaid.update(self.in_doubt.intersection(handles(run)))
        self.in_doubt.difference_update(handles(run))
        assert all(self.did[one] == self.unsaid[one] for one in handles(run)), "done twice"
        ended = run.started + self.chance.choice([20, 200])
        ids, style = run.items.get("files", ()), self.chance.choice(self.styles)
        if self.outage:
            return self.meet_the_outage(run, ended, ids[:-1] if style in ("all", "some") else ())
        if style == "500" and not self.rig.scripted.bad.isdisjoint(handles(run)):
            return Played(run, ended, "exit status 1", more={"kind": Kind.OUTAGE})
        is_killed = bool(ids) and self.chance.random() < self.share_killed
        reached = ids[: self.chance.randrange(len(ids))] if is_killed else ids
        good = [id for id in reached if handle_of(id) not in self.rig.scripted.bad]
        self.did.update(map(handle_of, good))
        # One that reports on some of its items names only those that it did.
        told = {"all": reached, "some": good}.get(style, ())
        results = {id: ItemResult(id in good, "it is odd") for id in told}
        if results and not is_killed:
            results = dict.fromkeys(ids, ItemResult(False, is_left_out=True)) | results
        has_failed = is_killed or (not good if results else len(good) < len(ids))
        self.unsaid.update(map(handle_of, good if has_failed and not results else ()))
        self.has_reported |= bool(results)
        if self.has_reported and not results and not has_failed:
            self.in_doubt.update(map(handle_of, good))
        more = {"per_item": {"files": results} if results else {}}
        more |= {"kind": Kind.LOST} if is_killed else {}
        return Played(run, ended, "exit status 9" if has_failed else None, more=more)

    def meet_the_outage(self, run, ended, before_it):
        """It begins during its first run, which may have done some items by then."""
        is_first, self.has_met_the_outage = not self.has_met_the_outage, True
        done = [id for id in before_it if is_first and handle_of(id) not in self.rig.scripted.bad]
        self.did.update(map(handle_of, done))
        self.has_reported |= bool(done)
        self.runs_in_outages += 1
        kind = Kind.OUTAGE if self.outage == "known" else Kind.FAILED
        per_item = {"files": dict.fromkeys(done, ItemResult(True))} if done else {}
        return Played(run, ended, "exit status 1", more={"kind": kind, "per_item": per_item})

    def edit(self, may_leave_when=False):
        self.limit = self.chance.choice([1, 3, 8, math.inf])
        items = "true" if self.limit == math.inf else self.limit
        interval = self.chance.choice(["never", "never", "6h"])
        when = self.source.when(600, **self.chance.choice([{}, {"settle": "10m"}]))
        when = "" if may_leave_when and self.chance.random() < 0.3 else f"when: {{{when}}},"
        self.rig.task(f"interval: {interval}, {when} items: {items}, run: x")

    def arrive(self, share_of_bad):
        for _ in range(self.chance.randint(1, 9)):
            handle, is_bad = self.source.add(), self.chance.random() < share_of_bad
            self.rig.scripted.bad.add(handle) if is_bad else self.good.append(handle)

    def tick(self, number, share_killed=0.0):
        for _ in range(number):
            is_killed = self.chance.random() < share_killed
            self.rig.memory.writes_left = self.chance.randint(1, 5) if is_killed else math.inf
            with suppress(Killed):
                self.said = self.rig.tick(600).said
        self.rig.memory.writes_left = math.inf

    def play(self, share_of_bad, has_outages):
        rounds = 0
        while (rounds := rounds + 1) <= 12 or (has_outages and not self.runs_in_outages):
            self.arrive(share_of_bad)
            if self.chance.random() < 0.3:
                self.edit(may_leave_when=True)
            outages = [None, None, None, "known", "unknown"] if has_outages else [None]
            self.outage, self.has_met_the_outage = self.chance.choice(outages), False
            self.tick(self.chance.randint(1, 8), share_killed=0.3)
        self.outage, self.share_killed = None, 0
        self.edit()
        self.play_until_quiet()
        # An item that an outage has set aside gets its last try after a success.
        self.arrive(0)
        self.play_until_quiet()

    def play_until_quiet(self):
        """A back-off can last a day. An item is blamed only once another has succeeded."""
        quiet_days = 0
        for _ in range(100):
            runs = len(self.rig.starts())
            if "at fault" in self.said and self.did.keys() >= set(self.good):
                self.arrive(0)
            self.rig.now += DAY
            self.tick(4)
            is_quiet = not any(self.rig.batches()[runs:]) and "at fault" not in self.said
            if (quiet_days := quiet_days + 1 if is_quiet else 0) == 2:
                return


# What a run reports on. With "500" it reports nothing, and a bad item draws an outage's error.
STYLES = [["none"], ["all"], ["all", "some", "none"], ["500"]]


@pytest.mark.parametrize("styles", STYLES, ids="+".join)
@pytest.mark.parametrize(("share_of_bad", "has_outages"), [(0.06, False), (0.06, True), (0, True)])
@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 2))))
def test_each_good_item_is_done_and_each_bad_one_is_reported(
    rig, open_source, seed, share_of_bad, has_outages, styles
):
    month = Month(rig, open_source("files"), random.Random(seed), styles)
    month.play(share_of_bad, has_outages)
    set_aside = {
        one for one in (*month.good, *rig.scripted.bad) if f"{one} is set aside" in month.said
    }
    assert (month.did - month.unsaid, set_aside) == (Counter(month.good), rig.scripted.bad)
    assert bool(month.runs_in_outages) == has_outages
