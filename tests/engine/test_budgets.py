"""A budget holds, whatever the runs print, trigger or time out on."""

import json
import random
import shlex
import sys

import pytest

from emrg_tick.agents.reports import Reports
from emrg_tick.model.run import Progress, Usage
from emrg_tick.model.runner import Started
from emrg_tick.operations.triggering import trigger
from emrg_tick.state import sessions
from tests.fakes import programs
from tests.fakes.programs import posix_only, until
from tests.fakes.rig import Played, Scripted

DAY = 86400
NOISE = ["pushed", '{"type": "system"}', "b: queued (manual)", "{", ""]


def report(cost, session="", **more):
    fields = {"type": "result", "is_error": False, "result": "Done.", "session_id": session}
    return json.dumps(fields | {"total_cost_usd": cost} | more)


class Spender(Scripted):
    """Runs that print reports among noise, resume sessions or time out. It keeps its own bill."""

    def __init__(self, rig, chance, limits):
        super().__init__()
        self.rig, self.chance, self.limits = rig, chance, limits
        self.bill, self.prices, self.totals = [], {"a": [], "b": []}, {"one": 0, "two": 0}
        self.asked_for, self.passed = set(), []

    def start(self, task, run):
        for who, limit in self.limits.items():
            recent = [(name, usd) for at, name, usd in self.bill if 0 <= run.started - at < DAY - 5]
            spent = sum(usd for name, usd in recent if who in (name, "all"))
            if who in (task.name, "all") and spent >= limit and task.name not in self.asked_for:
                self.passed.append((task.name, run.started, spent))
        self.asked_for.discard(task.name)
        ended, is_silent = run.started + self.chance.choice([20, 400]), self.chance.random() < 0.3
        lines, cost = ([], None) if is_silent else self.call_the_agent()
        self.prices[task.name] += [cost] if cost else []
        self.bill.append((ended, task.name, cost or max(self.prices[task.name][-10:], default=0)))
        reports = Reports()
        for line in lines:
            reports.read_line(line.encode())
        outcome = reports.outcome(sessions.exchange(self.rig.memory, reports.sessions))
        failure = "timed out after 1m" if is_silent else None
        done = Played(run, ended, failure, outcome and outcome.usage)
        assert (outcome and outcome.usage.cost_usd) == cost
        self.runs.setdefault(task.name, []).append(done)
        return Started(Progress(run))

    def call_the_agent(self):
        lines, cost = [], 0
        for _ in range(self.chance.randint(1, 3)):
            price, session = (
                self.chance.choice([0.25, 0.5, 2]),
                self.chance.choice(["", *self.totals]),
            )
            cost += price
            if session:
                self.totals[session] = price = self.totals[session] + price
            lines += [report(price, session)] * (self.chance.randint(1, 2) if session else 1)
            lines.append(self.chance.choice(NOISE))
        return lines, cost


@pytest.mark.parametrize("seed", range(4))
def test_no_run_starts_at_or_over_a_budget_unless_a_person_triggered_it(rig, seed):
    chance = random.Random(seed)
    rig.write("""
        - {name: a, interval: 20m, retry: 3, max_cost_per_day: $6, run: x}
        - {name: b, cron: "*/30 * * * *", when: {feishu: 5m}, run: x}
    """)
    rig.keep_in_memory()
    rig.options += ["--max-cost-per-day", "15"]
    rig.scripted = spender = Spender(rig, chance, {"a": 6, "all": 15})
    was_put_off = False
    for step in range(300):
        was_put_off |= "nothing starts until" in rig.tick(chance.choice([60, 600, 1800])).said
        name, luck = chance.choice("ab"), chance.random()
        if luck < 0.02:
            spender.asked_for.add(name)
            trigger(rig.world(), name)
        elif luck < 0.5:
            trigger(rig.world(), name, sent_by=chance.choice("ab"))
        elif luck < 0.6:
            rig.message(f"om_{step}")
    assert (spender.passed, was_put_off, len(spender.bill) > 12) == ([], True, True)


def printing(rig, *lines, fields="interval: 60"):
    (rig.home / "out").write_text("\n".join(lines))
    run = [sys.executable, "-S", "-c", "print(open('out').read())"]
    rig.write(
        "".join(f"- {{name: {n}, {fields}, run: {json.dumps(run)}}}\n" for n in ("inbox", "b"))
    )


def test_a_resumed_session_costs_what_it_has_added_whichever_task_resumes_it(real, cli):
    for name, total in [
        ("inbox", 0.24),
        ("inbox", 0.48),
        ("b", 0.72),
        ("inbox", 0.96),
        ("b", 0.96),
    ]:
        printing(real, report(total, "one"), "pushed", fields="interval: never")
        cli("trigger", name, "--wait")
        real.now += 60
    events = cli("history", "--json").json["events"]
    assert [one["cost_usd"] for one in events if "cost_usd" in one] == [0.24] * 4 + [0]


def test_a_run_with_no_cost_counts_as_the_highest_recent_cost_even_days_later(rig, cli):
    rig.task("interval: 2d, max_cost_per_day: 3, run: x")
    for cost in (3, 1, 0, None):
        rig.tick(2 * DAY)
        runs = rig.scripted.runs["inbox"]
        runs[-1] = runs[-1]._replace(usage=Usage(cost))
    said = rig.tick(60).said
    assert "have cost an estimated $3.00" in said and "counts an estimate of $3.00" in said
    last = cli("history", "--json").json["events"][-1]
    assert (last["cost_usd"], last["estimated_cost_usd"]) == (None, 3)
    assert "(an estimated $3.00)" in cli("history").words
    assert "an estimated $3.00 of $3.00" in cli("status").words


def flood(rig, fields, usage, minutes, when="feishu: 60"):
    """A stranger writes every minute, and each run reports this."""
    rig.task(f"interval: never, when: {{{when}}}, run: x, {fields}")
    rig.keep_in_memory()
    rig.rant()
    rig.tick()
    for minute in range(minutes):
        rig.account["messages"] = []
        rig.message(f"om_{minute}")
        result = rig.tick(60)
        runs = rig.scripted.runs["inbox"]
        runs[-1] = runs[-1]._replace(usage=usage)
    return result


@pytest.mark.parametrize(
    ("fields", "usage", "minutes", "runs", "words"),
    [
        ("", Usage(4), 10, 5, "cost $20.00 in 24 hours, and the default max_cost_per_day is $20"),
        ("max_cost_per_day: 30", Usage(4), 10, 8, "and max_cost_per_day is $30.00"),
        ("max_cost_per_day: none", Usage(4), 10, 10, ""),
        ("", Usage(None, 50, 5), 203, 200, "woken 200 times in 24 hours, which is the default"),
        ("max_wakes_per_day: none", Usage(None, 50, 5), 203, 203, ""),
        ("", Usage(), 203, 203, ""),
        ("max_cost_per_day: 0.01", Usage(None, 50, 5), 10, 1, "have cost an estimated $1.00"),
        ("max_cost_per_day: 3", Usage(), 10, 3, "have cost an estimated $3.00"),
        ("max_cost_per_day: 30", Usage(), 10, 10, ""),
    ],
)
def test_an_agent_that_strangers_wake_has_limits_unless_they_are_lifted(
    rig, fields, usage, minutes, runs, words
):
    result = flood(rig, fields, usage, minutes)
    assert (len(rig.starts()), len(result.problems)) == (runs, bool(words))
    assert words in result.said


def test_an_agent_that_only_rants_wake_has_no_default_limit(rig):
    flood(rig, "", Usage(4), 9, when="rant: 60")
    assert len(rig.starts()) == 10


def test_under_a_shared_budget_a_time_out_with_no_cost_is_a_problem_from_the_first(rig):
    rig.task("interval: 1h, run: x")
    rig.scripted.script = lambda name, number: (30, "timed out after 30s")
    assert "timed out, and reported no cost" in rig.minutes(2, "--max-cost-per-day", "5")[1].said


@posix_only
@pytest.mark.parametrize("naming", ["", "--tasks tasks.yml"])
@pytest.mark.parametrize(
    ("fields", "options"), [("max_cost_per_day: 0.5", []), ("", ["--max-cost-per-day", "0.5"])]
)
def test_a_trigger_from_inside_a_run_waits_for_the_budget(real, cli, fields, options, naming):
    (real.home / "out").write_text(report(0.5))
    send = f"{shlex.quote(programs.command())} trigger inbox {naming} --now 2026-10-26T00:02:00Z"
    real.write(f"""
        - {{name: inbox, interval: 1d, run: cat out, {fields}}}
        - {{name: first, cron: "2 0 * * *", run: "{send}"}}
    """)
    real.tick(0, "--wait", *options)
    # The second tick is the only one that is told of the budget for all tasks.
    cli("trigger", "first", "--wait", *options)
    reason = real.tick(180, "--dry-run", *options)["inbox"]["reason"]
    assert (real.state().counts["run.cadence"], real.state().requests.keys()) == (1, {"manual"})
    assert reason.startswith("triggered by first; the run is put off until Tue 00:00")
    assert cli("trigger", "inbox", "--wait", *options).out.startswith("inbox: started")


def test_the_history_names_the_task_that_sent_a_trigger(rig, cli):
    rig.task("interval: never, run: x")
    trigger(rig.world(), "inbox", sent_by="build")
    assert "started manual triggered by build" in cli("history").words


def test_a_tick_by_hand_takes_the_installed_entrys_limits_unless_given_others(real, cli):
    printing(real, report(1))
    cli("install", "--max-cost-per-day", "1", "--max-starts", "1")
    assert cli("--wait").out.count("started") == 1
    real.now += 600
    assert "started" not in cli().out
    assert cli("--wait", "--max-cost-per-day", "9").out.count("started") == 1


AGENT = """#!/bin/sh
trap 'sleep 0.3; cat out; exit 0' INT
touch started
while :; do sleep 0.05; done
"""


@posix_only
@pytest.mark.parametrize("ending", ["timeout", "stop"])
@pytest.mark.parametrize(
    ("run", "cost"),
    [
        ("[./claude]", 2),
        ("./claude && touch on", 2),
        ("./claude | cat; touch on", 2),
        ("[./other]", None),
    ],
)
def test_claude_code_is_interrupted_so_that_it_reports_its_cost(real, cli, ending, run, cost):
    for name in ("claude", "other"):
        (real.home / name).write_text(AGENT)
        (real.home / name).chmod(0o755)
    (real.home / "out").write_text(report(2, is_error=True))
    real.task(f"run: {run}, timeout: {2 if ending == 'timeout' else 600}")
    real.tick()
    until((real.home / "started").exists)
    cli("stop", "inbox") if ending == "stop" else real.settle()
    real.tick(30)
    assert (real.state().result.usage.cost_usd, (real.home / "on").exists()) == (cost, False)


def test_back_off_counts_from_the_end_of_a_run_that_timed_out(rig):
    rig.task("interval: never, when: {feishu: 5m}, run: x")
    rig.scripted.script = lambda name, number: (3600, "timed out after 1h")
    rig.keep_in_memory()
    rig.tick()
    rig.message("om_1")
    rig.minutes(160)
    assert [start // 60 for start in rig.starts()] == [5, 75, 155]
