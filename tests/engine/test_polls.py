"""When a slow source is polled, whom the poll serves, and who waits for it."""

import pytest

from emrg_tick.engine import polling
from emrg_tick.model.instants import DAY
from emrg_tick.state import history
from emrg_tick.state.directory import StateDir
from tests.fakes import troubled

INBOX = "interval: 14400, when: {feishu: 300}, run: x"


@pytest.fixture
def warm(rig):
    rig.task(INBOX)
    rig.tick()
    return rig


def test_a_message_that_came_during_a_sleep_costs_one_round(warm):
    warm.message("om_1")
    assert warm.tick(5 * 3600)["inbox"]["causes"] == ["cadence", "feishu"]
    warm.minutes(20)
    assert warm.starts() == [0, 5 * 3600]


def test_only_a_task_whose_own_poll_is_due_waits_for_it(rig):
    rig.write(f"- {{name: inbox, {INBOX}}}\n- {{name: plain, run: x}}")
    started = []
    rig.during_poll = lambda argv: started.append(list(rig.scripted.runs))
    rig.tick()
    assert (started[-1], rig.starts()) == (["plain"], [0])


def test_a_start_does_not_wait_for_a_poll_that_takes_too_long(rig, monkeypatch):
    monkeypatch.setattr(polling, "WAIT_SECONDS", 0.05)
    rig.task(INBOX)
    rig.install_lark()
    troubled.hold_until_started(rig, "feishu", "inbox")
    result = rig.tick()["inbox"]
    assert (result["trigger"], result["conditions"]["feishu"]["verdict"]) == ("delivered", "absent")


def test_a_task_that_waits_for_its_poll_keeps_its_place_under_a_cap(rig):
    rig.write("""
        - {name: inbox, interval: 60, when: {feishu: 60}, run: x}
        - {name: plain, interval: 60, run: x}
    """)
    rig.minutes(4, "--max-starts", "1")
    assert (rig.starts(), rig.starts("plain")) == ([60, 180], [120, 240])


def test_tasks_with_the_same_seconds_share_one_poll_a_period(rig):
    for number in range(1, 6):
        rig.write("".join(f"- {{name: t{n}, {INBOX}}}\n" for n in range(number)))
        rig.tick(60)
    rig.lark_calls.clear()
    rig.minutes(30)
    assert len(rig.lark_calls) == 6 * 3


def test_a_message_found_during_a_run_wakes_the_task_though_later_polls_fail(rig):
    rig.task(INBOX)
    rig.scripted.script = lambda name, number: (400, None)
    rig.tick()
    rig.message("om_1")
    rig.tick(300)
    rig.account["login"] = "missing"
    rig.minutes(30)
    assert rig.starts() == [0, 420]


def test_the_next_run_that_is_stated_allows_for_a_message_that_waits(rig):
    rig.task("interval: 14400, when: {feishu: 60}, max_wakes_per_day: 5, run: x")
    rig.scripted.script = lambda name, number: (90, "exit status 1")
    rig.tick()
    rig.message("om_1")
    assert rig.tick(60)["inbox"]["next_run"] == "2026-10-26T00:01:00+00:00"
    assert rig.tick(40, "--dry-run")["inbox"]["next_run"] == "2026-10-26T00:03:30+00:00"
    rig.tick(110)
    assert rig.starts() == [0, 210]


def test_an_id_that_the_source_still_returns_is_never_forgotten(warm):
    warm.message("om_mention")
    for poll in range(4):
        warm.account["messages"][1:] = []
        for number in range(700 if poll < 3 else 0):
            warm.message(f"om_{poll}_{number}", chat_type="p2p", mentions=None)
        warm.tick(300)
    assert (warm.starts(), len(warm.seen())) == ([0, 300, 600, 900], 2000)


@pytest.mark.parametrize("trouble", ["failed checks", "damage"])
def test_a_late_warm_up_says_how_many_messages_it_passed_over(rig, trouble):
    rig.task(INBOX)
    rig.account["login"] = "missing" if trouble == "failed checks" else "ready"
    rig.tick()
    rig.account["login"] = "ready"
    for file in rig.state_dir.glob("_inbox.ledger.json*") if trouble == "damage" else ():
        file.write_text("{")
    rig.message("om_1")
    rig.message("om_2")
    said = rig.tick(300).said
    assert "passed over 2 messages; if any is unanswered, run `emrg-tick trigger inbox`" in said


def test_what_was_seen_outlives_a_deleted_ledger(warm):
    warm.message("om_old")
    warm.tick(300)
    (warm.state_dir / "_inbox.ledger.json").unlink()
    assert warm.tick(60)["inbox"]["action"] == "wait"
    assert warm.seen() == ["om_old"]
    warm.message("om_new")
    warm.tick(300)
    assert (warm.starts(), warm.state().run.items) == ([0, 300, 660], {"feishu": ("om_new",)})


def test_a_gap_is_reported_though_the_ledger_was_lost_in_it(warm):
    (warm.state_dir / "_inbox.ledger.json").write_text("{")
    assert "no good poll for 2d" in warm.tick(2 * DAY).said


def test_a_rant_that_is_completed_during_a_poll_costs_no_round(rig):
    rig.task("interval: 14400, when: {rant: 120, feishu: 60}, run: x")
    rig.tick()
    rig.rant()
    rig.during_poll = lambda argv: rig.rant("completed")
    rig.tick(120)
    assert (rig.starts(), rig.state().trigger) == ([0], None)


def test_the_history_has_a_row_when_checks_stop_working_and_when_they_work_again(warm):
    warm.account["login"] = "missing"
    warm.minutes(30)
    warm.account["login"] = "ready"
    warm.minutes(30)
    kinds = [event.kind for event in history.read(StateDir(warm.state_dir)).events]
    assert (kinds.count("unknown"), kinds[kinds.index("unknown") :].count("absent")) == (1, 1)
