import pytest

from emrg_tick.conditions import rant
from emrg_tick.model.instants import DAY
from tests.fakes.programs import until


def test_a_holding_condition_wakes_a_task_early(rig):
    rig.task("interval: 14400, when: {rant: 600}, run: x")
    rig.tick()
    rig.rant()
    result = rig.minutes(10)[-1]["inbox"]
    assert rig.starts() == [0, 600]
    assert (result["action"], result["causes"], result["trigger"]) == ("run", ["rant"], "delivered")


def test_a_condition_that_does_not_hold_leaves_the_task_on_its_interval(rig):
    rig.task("interval: 1800, when: {rant: 60, feishu: 60}, run: x")
    rig.rant("completed")
    rig.tick()
    rig.minutes(61)
    assert rig.starts() == [0, 1800, 3600]


def test_each_condition_counts_its_own_seconds(rig):
    rig.task("interval: 420, when: {rant: 600, feishu: 180}, run: x")
    results = [rig.tick(), *rig.minutes(20)]

    def checked(name):
        verdicts = [result["inbox"]["conditions"][name]["verdict"] for result in results]
        return [minute for minute, verdict in enumerate(verdicts) if verdict != "skipped"]

    assert checked("rant") == [0, 10, 20]
    assert checked("feishu") == [0, 3, 6, 9, 12, 15, 18]


def test_schedule_and_when_compose_and_a_wake_restarts_the_count(rig):
    window = "{from: '00:00', to: '01:00', interval: 1200}"
    rig.task(f"interval: 7200, timezone: UTC, schedule: [{window}], when: {{feishu: 300}}, run: x")
    rig.tick()
    rig.message("om_1")
    rig.minutes(170)
    assert rig.starts() == [0, 300, 1500, 2700, 9900]


def test_a_wake_inside_the_floor_waits_in_the_queue(rig):
    rig.task("interval: 480, when: {feishu: 300}, run: x")
    rig.tick()
    rig.minutes(9)
    rig.message("om_1")
    result = rig.tick(60)["inbox"]
    assert (result["action"], result["trigger"]) == ("wait", "queued")
    assert "its floor is 5m" in result["reason"]
    rig.minutes(4)
    assert rig.starts() == [0, 480, 780]


def test_a_cadence_run_satisfies_a_waiting_trigger(rig):
    rig.task("interval: 480, when: {feishu: 600}, run: x")
    rig.tick()
    rig.message("om_1")
    rig.minutes(23)
    assert rig.starts() == [0, 480, 960]
    assert tuple(rig.seen()) == ("om_1",)


def test_a_waiting_rant_is_read_again_and_withdrawn_if_it_was_completed(rig):
    rig.task("interval: 480, when: {rant: 300}, run: x")
    rig.tick()
    rig.minutes(9)
    rig.rant()
    assert rig.tick(60)["inbox"]["trigger"] == "queued"
    checked = rig.checked()
    rig.rant("completed")
    assert rig.minutes(3)[-1]["inbox"]["trigger"] is None
    assert rig.starts() == [0, 480]
    assert rig.checked() == checked


@pytest.mark.parametrize(
    "edited",
    [
        "- {name: other, run: x}",
        "- {name: inbox, enabled: false, when: {feishu: 300}, run: x}",
        "- {name: inbox, interval: 9000, run: x}",
    ],
)
def test_a_withdrawn_trigger_loses_no_message_and_replays_none(rig, edited):
    fields = "interval: 9000, max_wakes_per_day: 1, when: {feishu: 60}, run: x"
    rig.task(fields)
    rig.tick()
    for id in ("om_answered", "om_waiting"):
        rig.message(id)
        rig.tick(60)
    assert rig.state().trigger
    rig.write(edited)
    rig.tick(60)
    assert rig.state().trigger is None
    rig.task(fields.replace(": 1,", ": 5,"))
    rig.tick(60)
    assert rig.state().run.items["feishu"] == ("om_waiting",)


def test_a_waiting_rant_that_cannot_be_read_again_is_handed_over_and_reported(rig):
    rig.task("interval: 480, when: {rant: 300}, run: x")
    rig.tick()
    rig.minutes(9)
    rig.rant()
    rig.tick(60)
    (rig.home / "rants.jsonl").write_text("?")
    assert "rant is unknown, so its trigger stands" in rig.minutes(3)[-1].said
    assert rig.starts() == [0, 480, 780]


def test_a_task_that_is_disabled_during_a_poll_is_not_started(rig):
    rig.task("when: {feishu: 60}, run: x")
    rig.tick()
    rig.message("om_1")
    rig.during_poll = lambda argv: rig.task("enabled: false, when: {feishu: 60}, run: x")
    rig.minutes(2)
    assert (rig.starts(), list(rig.state().waiting("feishu"))) == ([0], ["om_1"])


def test_a_source_is_read_once_however_many_tasks_ask(rig, monkeypatch):
    reads, scan = [], rant.scan
    monkeypatch.setattr(rant, "scan", lambda *arguments: reads.append(1) or scan(*arguments))
    rig.write(
        "".join(f"- {{name: t{n}, when: {{rant: 60, feishu: 60}}, run: x}}\n" for n in range(50))
    )
    rig.tick()
    assert (len(reads), len(rig.lark_calls)) == (1, 3)


def test_a_check_that_raises_holds_up_nothing(rig):
    rig.task("interval: 600, when: {rant: 60, feishu: 60}, run: x")
    rig.during_poll = lambda argv: 1 / 0
    rig.tick()
    rig.rant()
    result = rig.tick(60)
    assert result["inbox"]["conditions"]["feishu"]["verdict"] == "unknown"
    assert (rig.starts(), result.status) == ([0, 60], 0)


def test_a_slow_poll_neither_moves_its_clock_nor_backdates_the_run(rig):
    rig.task("when: {feishu: 300}, run: x")
    rig.tick()
    rig.message("om_1")
    rig.during_poll = lambda argv: setattr(rig, "now", rig.now + 30)
    assert rig.tick(300).problems == []
    assert rig.starts() == [0, 390]
    assert rig.checked()["feishu"] == rig.now - 90


def test_ten_wakes_for_an_unchanged_rant_are_a_problem_and_go_on(rig):
    rig.task("interval: 14400, when: {rant: 60}, run: x")
    rig.rant()
    rig.tick()
    results = rig.minutes(11)
    assert ["max_wakes_per_day" in result.said for result in results] == [False] * 9 + [True] * 2
    assert len(rig.starts()) == 12
    rig.rant("in_progress")
    assert rig.tick(60).problems == []


def test_a_wake_past_the_cap_is_put_off_and_cadence_goes_on(rig):
    rig.task("interval: 200000, max_wakes_per_day: 2, when: {feishu: 60}, run: x")
    rig.tick()
    for number in range(3):
        rig.message(f"om_{number}")
        result = rig.tick(60)["inbox"]
    assert (result["action"], result["trigger"]) == ("wait", "queued")
    assert "max_wakes_per_day is 2" in result["reason"]
    rig.tick(DAY - 180)
    rig.tick(60)
    assert rig.starts() == [0, 60, 120, DAY + 60]
    rig.task("interval: 60, max_wakes_per_day: 1, when: {feishu: 60}, run: x")
    rig.minutes(3)
    assert (len(rig.starts()), rig.state().wakes) == (7, (rig.now - 180,))


def test_each_failure_doubles_the_gap_up_to_the_interval_and_success_resets_it(rig):
    rig.task("interval: 900, when: {rant: 60}, run: x")
    rig.scripted.script = lambda name, number: (1, "exit status 1" if number < 5 else None)
    rig.rant()
    rig.tick()
    rig.minutes(45)
    assert rig.starts() == [0, 120, 360, 840, 1740, 2640, 2700]


def test_a_failure_stands_through_the_retry_until_a_run_succeeds(rig):
    rig.task("interval: 180, run: x")
    rig.scripted.script = lambda name, number: (100, None if number else "exit status 1")
    results = [rig.tick(), *rig.minutes(5)]
    assert ["failed" in result.said for result in results] == [
        False,
        False,
        True,
        True,
        True,
        False,
    ]


def test_max_starts_serves_the_longest_waiting_first_across_runners(rig, start_daemon):
    start_daemon().add("theirs", 9000, seconds=1)
    rig.write("""
        - {name: a, interval: 60, run: x}
        - {name: b, interval: 60, run: x}
        - {name: theirs, interval: 9000, when: {rant: 6000}}
    """)
    rig.rant(agent="theirs")
    results = rig.minutes(5, "--max-starts", "1")
    started = [[name for name in r if r[name]["trigger"] == "delivered"] for r in results]
    assert started == [["a"], ["b"], ["theirs"], ["a"], ["b"]]
    assert "--max-starts is 1" in results[0]["b"]["reason"]


class Command:
    def __init__(self, rig):
        self.rig = rig
        rig.task("interval: 14400, when: {feishu: 60}, run: AGENT")

    def prepare(self, failing):
        (self.rig.home / "hold").touch()
        (self.rig.home / "fail").touch()
        if not failing:
            (self.rig.home / "fail").unlink()

    def finish(self):
        (self.rig.home / "hold").unlink()
        self.rig.settle()

    def wait_for(self, runs):
        until(lambda: len(self.rig.agent_runs()) >= runs)
        return len(self.rig.agent_runs())


class Round:
    def __init__(self, rig, daemon):
        self.rig, self.daemon, self.task = rig, daemon, daemon.add("inbox", 14400)
        self.task.timer = rig.now
        rig.task("interval: 14400, when: {feishu: 60}")

    def prepare(self, failing):
        self.task.seconds, self.task.failing = 9000, failing

    def finish(self):
        self.task.seconds = self.rig.now - self.task.started
        self.daemon.catch_up()

    def wait_for(self, runs):
        return len(self.task.rounds)


@pytest.fixture(params=["command", "older", "newer"])
def runner(request, real, start_daemon):
    """A task whose first run is going on."""
    if request.param == "command":
        runner = Command(real)
    else:
        runner = Round(real, start_daemon(newer=request.param == "newer"))
    runner.prepare(failing=False)
    real.tick()
    assert runner.wait_for(1) == 1
    return runner


def test_a_message_during_a_run_is_not_marked_read_and_wakes_the_task_afterwards(rig, runner):
    rig.message("om_1")
    for result in rig.minutes(2):
        assert (result["inbox"]["action"], result["inbox"]["trigger"]) == ("busy", None)
        assert result["inbox"]["conditions"]["feishu"]["verdict"] == "holds"
    assert rig.seen() == []
    runner.finish()
    assert rig.tick(60)["inbox"]["causes"] == ["feishu"]
    assert (runner.wait_for(2), rig.seen()) == (2, ["om_1"])


def test_a_failed_run_gives_its_messages_back(rig, runner):
    runner.finish()
    runner.prepare(failing=True)
    rig.message("om_1")
    rig.tick(60)
    assert (runner.wait_for(2), rig.seen()) == (2, ["om_1"])
    runner.finish()
    runner.prepare(failing=False)
    # By now no search finds it.
    rig.account["messages"].clear()
    result = rig.tick(60)
    assert (rig.seen(), result["inbox"]["trigger"]) == ([], "queued")
    assert "failed" in result.said
    assert "delivered" in [result["inbox"]["trigger"] for result in rig.minutes(2)]
    assert (runner.wait_for(3), rig.seen()) == (3, ["om_1"])


def test_a_message_outlasts_a_run_that_is_longer_than_a_search_reaches_back(rig):
    rig.task("interval: 900000, when: {feishu: 3600}, run: x")
    rig.scripted.script = lambda name, number: (30 * 3600 - 1, None)
    rig.tick()
    rig.message("om_1")
    for _ in range(30):
        rig.tick(3600)
    assert rig.state().run.items["feishu"] == ("om_1",)
