"""Arrivals, bad items, outages, batches, edits and killed ticks, before a judge that knows only
what the scripted agent was given and what the ticks reported."""

import math
import random
from collections import Counter
from contextlib import suppress

import pytest

from emrg_tick.model.instants import DAY
from emrg_tick.simulation.memory import MemoryDir
from tests.fakes.rig import handles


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
    def __init__(self, rig, source, chance):
        self.rig, self.source, self.chance = rig, source, chance
        rig.memory = Mortal()
        self.good, self.limits, self.said = [], {}, ""
        # The runs that failed for no item's fault.
        self.is_down, self.outages = False, set()
        rig.scripted.script = self.run
        self.edit()

    def run(self, name, number):
        self.limits[number] = self.limit
        self.outages |= {number} if self.is_down else set()
        return self.chance.choice([20, 200]), "exit status 1" if self.is_down else None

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
        for _ in range(12):
            self.arrive(share_of_bad)
            if self.chance.random() < 0.3:
                self.edit(may_leave_when=True)
            self.is_down = has_outages and self.chance.random() < 0.3
            self.tick(self.chance.randint(1, 8), share_killed=0.3)
        self.is_down = False
        self.edit()
        # A back-off can last a day. An item is blamed only once another has succeeded.
        for _ in range(100):
            runs = len(self.rig.starts())
            if "at fault" in self.said:
                self.arrive(0)
            self.rig.now += DAY
            self.tick(4)
            if not any(self.rig.batches()[runs:]):
                return


@pytest.mark.parametrize("has_outages", [False, True], ids=["bad items", "and outages"])
@pytest.mark.parametrize("seed", range(4))
def test_each_good_item_is_done_once_and_each_bad_one_is_reported(
    rig, open_source, seed, has_outages
):
    month = Month(rig, open_source("files"), random.Random(seed))
    month.play(0.06, has_outages)
    runs = rig.scripted.runs["inbox"]
    done = Counter(one for run in runs if not run.failure for one in handles(run))
    set_aside = {
        one for one in (*month.good, *rig.scripted.bad) if f"{one} is set aside" in month.said
    }
    assert (done, set_aside) == (Counter(month.good), rig.scripted.bad)
    assert all(len(handles(run)) <= month.limits[number] for number, run in enumerate(runs))


@pytest.mark.parametrize("seed", range(4))
def test_outages_alone_set_nothing_aside(rig, open_source, seed):
    month = Month(rig, open_source("files"), random.Random(seed))
    month.play(0, has_outages=True)
    done = [one for run in rig.scripted.runs["inbox"] if not run.failure for one in handles(run)]
    assert (sorted(done), month.said, bool(month.outages)) == (sorted(month.good), "", True)
