"""Retries, groups, `--max-running` and budgets."""

import pytest

from emrg_tick.model.instants import iso
from emrg_tick.model.run import Usage
from emrg_tick.operations.triggering import trigger
from tests.fakes.rig import START

HOUR, DAY = 3600, 86400


def minutes_of(rig, name="inbox"):
    return [at // 60 for at in rig.starts(name)]


@pytest.mark.parametrize(
    ("retry", "failing", "runs"),
    [
        (0, 9, [0, 100]),
        (3, 9, [0, 6, 17, 38]),
        (3, 2, [0, 6, 17, 117]),
        ("'1'", 9, [0, 6, 106, 112]),
    ],
)
def test_a_failed_run_is_tried_again_5_10_and_20_minutes_after_its_end(rig, retry, failing, runs):
    rig.task(f"interval: 100m, retry: {retry}, run: x")
    rig.scripted.script = lambda name, number: (60, "it failed" if number < failing else None)
    rig.keep_in_memory()
    rig.tick()
    rig.minutes(120)
    assert minutes_of(rig) == runs
    assert rig.scripted.runs["inbox"][1].causes == (("retry",) if retry else ("cadence",))


def test_wakes_between_retries_do_not_begin_them_afresh_and_back_off_up_to_a_day(rig):
    rig.task("interval: never, retry: 2, when: {feishu: 1h}, run: x")
    rig.scripted.script = lambda name, number: (60, "it failed")
    rig.keep_in_memory()
    rig.tick()
    rig.message("om_1")
    for _ in range(4 * 24 * 12):
        rig.tick(300)
    runs = rig.scripted.runs["inbox"]
    assert sum("retry" in run.causes for run in runs) == 2
    assert DAY <= runs[-1].started - runs[-2].ended < DAY + 300


def test_a_retry_waits_for_the_opening(rig):
    rig.task("interval: 9d, retry: 1, hours: [{from: '00:00', to: '00:03'}], run: x")
    rig.scripted.script = lambda name, number: (60, "it failed")
    assert [rig.tick(after)["inbox"]["next_run"] for after in (0, 600)][1] == iso(START + DAY)
    assert rig.tick(DAY - 600)["inbox"]["causes"] == ["retry"]


def three(rig, fields):
    rig.write("".join(f"- {{name: {name}, interval: 60, run: x, {fields}}}\n" for name in "abc"))
    rig.scripted.script = lambda name, number: (100, None)


@pytest.mark.parametrize(
    ("fields", "options"), [("group: Checkout", []), ("", ["--max-running", "1"])]
)
def test_rivals_take_turns_and_each_names_the_one_that_it_waits_for(rig, fields, options):
    three(rig, fields)
    first = rig.tick(0, *options)
    assert [(first[name]["action"], first[name]["trigger"]) for name in "bc"] == [
        ("wait", "queued")
    ] * 2
    assert first["b"]["reason"].endswith(
        ('a has the turn in the group "checkout"', "taken up by a")
    )
    rig.minutes(12, *options)
    assert [minutes_of(rig, name) for name in "abc"] == [[0, 6, 12], [2, 8], [4, 10]]


def test_a_task_that_keeps_failing_with_an_old_message_does_not_starve_its_group(rig):
    rig.write("""
        - {name: a, interval: 60, when: {feishu: 60}, group: g, run: x}
        - {name: b, interval: 60, group: g, run: x}
    """)
    rig.scripted.script = lambda name, number: (50, "it failed" if name == "a" else None)
    rig.tick()
    rig.message("om_1")
    rig.minutes(9)
    assert len(rig.starts("a")) == len(rig.starts("b")) == 5


def test_a_wake_after_a_poll_does_not_pass_a_running_rival(rig):
    rig.write("""
        - {name: a, interval: 1d, group: g, run: x}
        - {name: b, interval: never, when: {feishu: 60}, group: g, run: x}
        - {name: free, interval: never, when: {feishu: 60}, run: x}
    """)
    rig.scripted.script = lambda name, number: (170, None)
    rig.tick()
    rig.message("om_1")
    rig.minutes(4)
    assert (minutes_of(rig, "b"), minutes_of(rig, "free")) == ([3], [1])


@pytest.mark.parametrize(
    "a",
    [
        "",
        "- {name: a, interval: 1, run: x}",
        "- {name: a, enabled: no, run: x}",
        "- {name: a, interval: 1d, group: other, run: x}",
    ],
)
def test_a_run_keeps_its_group_whatever_becomes_of_its_record(real, a):
    (real.home / "hold").touch()
    real.task("group: g, run: AGENT", name="a")
    real.tick()
    real.write(f"{a}\n- {{name: b, group: g, run: AGENT}}")
    assert "a has the turn" in real.tick(60)["b"]["reason"]
    (real.home / "hold").unlink()
    real.settle()
    assert real.tick(60)["b"]["trigger"] == "delivered"


def test_a_manual_trigger_waits_its_turn_and_every_view_says_so(real, cli):
    (real.home / "hold").touch()
    real.write(
        "".join(f"- {{name: {n}, interval: 1d, group: g, run: AGENT}}\n" for n in "ab")
        + "- {name: c, interval: never, group: g, run: AGENT}"
    )
    real.tick()
    assert "in its turn" in cli("status", "b").words
    assert cli("why", "b").words.endswith("It will run once it has the turn (cadence).")
    assert "was put off: a has the turn" in cli("why", "b", "--at", "now").words
    (real.home / "hold").unlink()
    real.settle()
    real.now += 30
    assert (
        "c: queued (manual): triggered by hand; it waits, because b has" in cli("trigger", "c").out
    )
    assert real.agent_runs("b") == []
    for name in "bc":
        assert real.tick(60, "--wait")[name]["trigger"] == "delivered"


def test_the_forecast_has_rivals_one_after_another(rig, cli):
    rig.write(
        "".join(f"- {{name: {name}, cron: '0 9 * * *', group: g, run: x}}\n" for name in "ab")
    )
    tasks = cli("forecast", "--json").json["tasks"]
    assert [task["runs"] for task in tasks] == [[iso(START + 9 * HOUR + late)] for late in (0, 60)]


def test_commands_heed_the_limits_of_the_installed_entry(rig, cli):
    three(rig, "")
    cli("install", "--max-running", "2")
    assert [task["action"] for task in cli("--dry-run", "--json").json["tasks"]] == [
        "run",
        "run",
        "wait",
    ]


def costing(rig, *dollars):
    """Each run reports the next of these, and then the last again."""
    start, left = rig.scripted.start, list(dollars)

    def priced(task, run):
        started, runs = start(task, run), rig.scripted.runs[task.name]
        cost = left.pop(0) if left[1:] else left[0]
        runs[-1] = runs[-1]._replace(usage=Usage(cost))
        return started

    rig.scripted.start = priced


@pytest.mark.parametrize(
    ("fields", "options"), [("max_cost_per_day: 5", []), ("", ["--max-cost-per-day", "5"])]
)
def test_at_a_budget_nothing_is_lost_and_the_problem_says_until_when(rig, cli, fields, options):
    rig.task(f"interval: 1h, when: {{feishu: 5m}}, run: x, {fields}")
    rig.scripted.script = lambda name, number: (60, "it failed" if number == 0 else None)
    rig.options += options
    costing(rig, 2.5)
    for after in (0, HOUR, 60):
        result = rig.tick(after)
    assert "have cost $5.00 in 24 hours" in result.said
    assert "nothing starts until Tue 00:01, unless you `trigger` it" in result.said
    assert (result.status, result["inbox"]["next_run"]) == (0, iso(START + DAY + 60))
    assert cli("forecast", "--json").json["tasks"][0]["runs"][0] == iso(START + DAY + 60)
    rig.message("om_1")
    while len(rig.starts()) == 2:
        rig.tick(600 if rig.now < START + DAY - 600 else 60)
    run = rig.scripted.runs["inbox"][-1]
    assert (run.started - START, run.items) == (DAY + 60, {"feishu": ("om_1",)})


def test_the_budget_of_all_counts_a_run_that_has_just_ended_and_a_removed_task(rig):
    rig.write("- {name: a, cron: '1 0 * * *', run: x}\n- {name: b, interval: 1d, run: x}")
    rig.options += ["--max-cost-per-day", "1"]
    costing(rig, 1)
    assert [rig.tick(after)["a"]["action"] for after in (0, 60)] == ["wait", "wait"]
    rig.task("interval: 60, run: x", name="a")
    assert "--max-cost-per-day is $1.00" in rig.tick(60)["a"]["reason"]


def test_a_manual_trigger_passes_a_budget(rig):
    rig.task("interval: 60, max_cost_per_day: 1, run: x")
    costing(rig, 1)
    rig.minutes(3)
    assert trigger(rig.world(), "inbox").decisions[0].hand_over and len(rig.starts()) == 2


@pytest.mark.parametrize(
    ("fields", "options", "costs", "is_a_problem"),
    [
        ("max_cost_per_day: 5", [], [1, None], True),
        ("max_cost_per_day: 5", [], [0], False),
        ("max_cost_per_day: 5", [], [None, 1], False),
        ("", ["--max-cost-per-day", "5"], [None], False),
        ("", ["--max-cost-per-day", "5"], [1, None], True),
        ("", [], [1, None], False),
    ],
)
def test_an_unknown_cost_is_not_zero(rig, fields, options, costs, is_a_problem):
    rig.task(f"interval: 60, run: x, {fields}")
    costing(rig, *costs)
    assert ("reported no cost" in rig.minutes(3, *options)[-1].said) is is_a_problem


@pytest.mark.parametrize(
    ("option", "value"),
    [("max-running", "0"), ("max-cost-per-day", "€5"), ("max-cost-per-day", "0")],
)
def test_a_bad_limit_is_refused(rig, cli, option, value):
    rig.task("run: x")
    said = cli(f"--{option}", value)
    assert (said.status, f'--{option} is "{value}"; write' in said.err) == (2, True)


def test_a_slot_that_is_dropped_keeps_its_tasks_place(rig):
    rig.write("""
        - {name: a, interval: 1m, run: x}
        - {name: b, interval: 1m, run: x}
        - {name: c, cron: "*/5 * * * *", late: 2m, run: x}
    """)
    rig.scripted.script = lambda name, number: (570, None)
    rig.tick(0, "--max-running", "1")
    rig.minutes(89, "--max-running", "1")
    assert [len(rig.starts(name)) for name in "abc"] == [3, 3, 3]


def test_a_running_task_holds_the_group_that_it_is_moved_into(rig):
    rig.task("interval: 1d, group: old, run: x", name="a")
    rig.tick()
    rig.write("".join(f"- {{name: {name}, interval: 1d, group: new, run: x}}\n" for name in "ab"))
    assert "a has the turn" in rig.tick(10)["b"]["reason"]


@pytest.mark.parametrize(("field", "options"), [(", group: g", []), ("", ["--max-running", "1"])])
def test_a_wait_in_line_is_one_row_of_the_history(rig, cli, field, options):
    rig.write("".join(f"- {{name: t{n}, run: x, interval: 1d{field}}}\n" for n in range(6)))
    rig.minutes(7, *options)
    rows = (rig.state_dir / "_history.jsonl").read_text("utf-8")
    assert (len(rig.scripted.runs), rows.count('"deferred"')) == (6, 5)
