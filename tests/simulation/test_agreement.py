"""Seeded scenarios give the same runs in `simulate` as in real ticks of the installed command."""

import json
import os
import random

import pytest

from emrg_tick.model.instants import iso
from tests.fakes import programs
from tests.fakes.rig import START

MINUTES = 40
# `make test-simulate` tries more of them.
SEEDS = range(int(os.environ.get("SEEDS", "1")))
# It reads its flags and notes its start, and then goes on until it is let go.
AGENT = (
    "s=0; rm fail-$EMRG_TICK_TASK 2>/dev/null && s=3; touch hold-$EMRG_TICK_TASK; "
    "while [ -e hold-$EMRG_TICK_TASK ]; do sleep 0.02; done; exit $s"
)
MORE_FIELDS = {
    "cron": "*/7 * * * *",
    "hours": [{"from": "00:00", "to": "00:15"}, {"from": "00:25", "to": "01:00"}],
    "retry": 1,
    "group": "both",
}


def random_tasks(chance):
    for name in "ab":
        when = {"feishu": chance.choice([120, 300]), "rant": chance.choice([60, 240])}
        yield {
            "name": name,
            "interval": chance.choice([600, 1500, 9000]),
            "schedule": [{"from": "00:10", "to": "00:20", "interval": chance.choice([180, 3000])}],
            "when": dict(chance.sample(sorted(when.items()), chance.randint(1, 2))),
            "max_wakes_per_day": chance.choice([2, 50]),
            "run": AGENT,
        } | dict(chance.sample(sorted(MORE_FIELDS.items()), 2))


def random_event(chance):
    down = {"down": chance.choice(["feishu", "ticks"]), "for": f"{chance.randint(1, 7)}m"}
    rant = {"arrives": "rant", "task": chance.choice("ab")}
    kinds = [{"arrives": "feishu"}] * 3 + [rant, rant, down, {"fails": chance.choice("ab")}]
    return {"after": f"{chance.randrange(MINUTES)}m"} | chance.choice(kinds)


class Stage:
    """Acts a scenario out around the real thing, with code that shares nothing with `simulate`."""

    def __init__(self, rig, events, run_minutes):
        self.rig, self.events, self.run_minutes = rig, events, run_minutes
        self.runs, self.running, self.rants, self.to_fail = [], {}, [], []
        self.down_until = {"feishu": 0, "ticks": 0}

    def minute(self, minute):
        rig = self.rig
        rig.now = START + minute * 60
        for task, (started, is_failing) in list(self.running.items()):
            if minute >= started + self.run_minutes:
                self.end(task, started, is_failing)
        for event in self.events:
            if event["after"] == f"{minute}m":
                self.happen(event, minute)
        if minute < self.down_until["ticks"]:
            return
        rig.account["over_quota"] = minute < self.down_until["feishu"]
        rig.install_lark()
        rows = (json.dumps({"agent": task, "at": at}) + "\n" for task, at in self.rants)
        (rig.home / "rants.jsonl").write_text("".join(rows))
        for task in set(self.to_fail) - set(self.running):
            (rig.home / f"fail-{task}").touch()
        for task in json.loads(rig.installed("--json").stdout)["tasks"]:
            if task["trigger"] == "delivered":
                self.begin(task["name"], minute, task["causes"])

    def happen(self, event, minute):
        if what := event.get("down"):
            self.down_until[what] = max(self.down_until[what], minute + int(event["for"][:-1]))
        elif "fails" in event:
            self.to_fail.append(event["fails"])
        elif event["arrives"] == "rant":
            self.rants.append((event["task"], minute))
        else:
            self.rig.message(f"om_{len(self.rig.account['messages'])}")

    def begin(self, task, minute, causes):
        programs.until((self.rig.home / f"hold-{task}").exists)
        self.running[task] = minute, task in self.to_fail
        if task in self.to_fail:
            self.to_fail.remove(task)
        self.runs.append((iso(self.rig.now), task, sorted(causes)))

    def end(self, task, started, is_failing):
        (self.rig.home / f"hold-{task}").unlink()
        self.rig.settle(task)
        # The supervisor goes by the real clock, on which the run took a second or so.
        path = self.rig.state_dir / f"_{task}.run.json"
        receipt = json.loads(path.read_bytes())
        receipt["progress"]["result"]["ended"] = iso(self.rig.now)
        path.write_text(json.dumps(receipt))
        del self.running[task]
        if not is_failing:
            self.rants = [(agent, at) for agent, at in self.rants if agent != task or at > started]


@programs.posix_only
@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_scenario_has_the_runs_of_real_ticks(real, seed):
    chance = random.Random(seed)
    real.write(json.dumps(list(random_tasks(chance))))
    real.options += ["--max-starts", "1"] if seed % 2 else []
    events, run_minutes = [random_event(chance) for _ in range(14)], chance.randint(1, 4)
    scenario = {"start": iso(START), "length": f"{MINUTES}m", "run_time": f"{run_minutes}m"}
    (real.home / "scenario.yml").write_text(json.dumps(scenario | {"events": events}))
    simulated = json.loads(real.installed("simulate", "--json").stdout)["runs"]

    stage = Stage(real, events, run_minutes)
    try:
        for minute in range(MINUTES):
            stage.minute(minute)
    finally:
        for hold in real.home.glob("hold-*"):
            hold.unlink()
    assert [(run["at"], run["task"], sorted(run["causes"])) for run in simulated] == stage.runs
    assert len(stage.runs) > 3
