import json

import pytest

from emrg_tick.model.inbox import DONE, Inbox
from emrg_tick.model.instants import DAY, iso
from emrg_tick.model.state import State
from emrg_tick.system.processes import Done
from tests.fakes import lark_cli


@pytest.fixture
def warm(rig):
    rig.task("interval: 900000, when: {feishu: 60}, run: x")
    rig.tick()
    return rig


def verdict(result):
    return result["inbox"]["conditions"]["feishu"]["verdict"]


def answers(body):
    return Done(0, json.dumps(body).encode(), b"")


def test_a_poll_is_exactly_these_three_calls(rig):
    rig.task("when: {feishu: 60}, run: x")
    rig.tick(0.75)
    since = "2026-10-25T00:00:00+00:00"
    search = "lark-cli im +messages-search --as user --no-reactions --page-all --json --start"
    assert rig.lark_calls == [
        ["lark-cli", "auth", "status", "--json"],
        [*search.split(), since, "--at-chatter-ids", "ou_host"],
        [*search.split(), since, "--chat-type", "p2p"],
    ]
    assert rig.state().inbox("feishu").last_check.since == since


DIRECT = {"chat_type": "p2p", "mentions": None}


@pytest.mark.parametrize(
    ("message", "wakes"),
    [
        ({}, True),
        ({"content": "@all release at five", "mentions": None}, True),
        ({"sender": "ou_stranger", **DIRECT}, True),
        ({"kind": "anonymous", "deleted": True}, True),
        ({"sender": "", "kind": "", **DIRECT}, True),
        ({"sender": "cli_bot", "kind": "app", **DIRECT}, False),
        ({"sender": "cli_bot", "kind": "app"}, False),
        ({"sender": lark_cli.HOST, **DIRECT}, False),
        ({"mentions": [{"id": "ou_other"}]}, False),
    ],
)
def test_only_what_needs_the_host_wakes_the_task_or_is_stored(warm, message, wakes):
    warm.message("om_1", **message)
    assert verdict(warm.tick(60)) == ("holds" if wakes else "absent")
    assert (len(warm.starts()), warm.seen()) == (1 + wakes, ["om_1"] * wakes)


def test_a_message_with_a_null_sender_wakes_the_task(warm):
    warm.message("om_1")
    warm.account["messages"][0]["sender"] = None
    assert verdict(warm.tick(60)) == "holds"


def test_one_wake_per_id_across_polls_and_across_both_searches(warm):
    warm.message("om_1", chat_type="p2p")
    results = warm.minutes(4)
    assert results[0]["inbox"]["reason"] == "1 new message needs you"
    assert (warm.starts(), warm.seen()) == ([0, 60], ["om_1"])


def test_a_message_beyond_the_first_page_is_found(warm):
    for number in range(25):
        warm.message(f"om_bot{number}", kind="app")
    warm.message("om_last")
    assert verdict(warm.tick(60)) == "holds"


def test_the_first_poll_is_a_warm_up(rig):
    rig.task("interval: 900000, when: {feishu: 60}, run: x")
    rig.message("om_old")
    answer = rig.tick()["inbox"]["conditions"]["feishu"]
    assert answer["verdict"] == "absent"
    assert "warm-up" in answer["reason"]
    rig.minutes(3)
    assert (rig.starts(), rig.seen()) == ([0], ["om_old"])


def test_a_failed_first_poll_is_not_the_warm_up(rig):
    rig.task("when: {feishu: 60}, run: x")
    rig.account["login"] = "missing"
    rig.tick()
    assert rig.seen() is None


def test_the_cap_trims_by_age_and_not_by_name(rig):
    rig.task("when: {feishu: 60}, run: x")
    old = [f"om_z{number:04}" for number in range(2000, 0, -1)]
    rig.save(State(inboxes={"feishu": Inbox(items=dict.fromkeys(old, DONE), is_warm=True)}))
    rig.tick()
    rig.message("om_a")
    rig.tick(60)
    assert rig.seen() == [*old[1:], "om_a"]


def refusal(status, message, hint=""):
    status, out, err = lark_cli.error(status, message, hint)
    return Done(status, out.encode(), err.encode())


@pytest.mark.parametrize("failing", ["--at-chatter-ids", "--chat-type"])
@pytest.mark.parametrize(
    ("failure", "words"),
    [
        (answers({"ok": False, "error": {"message": "quota"}}), "quota"),
        (answers({"data": {"messages": []}}), "did not answer ok"),
        (answers({"ok": True, "data": {"message_ids": ["om_2"], "note": ""}}), "lacks a scope"),
        (answers({"ok": True, "data": {"messages": [{"content": "x"}]}}), "no id"),
        (answers([]), "did not answer ok"),
        (Done(0, b"the secret text", b""), "not JSON"),
        (Done(0, b"", b""), "not JSON"),
        (refusal(3, "missing scope", "log in again"), "exit status 3: missing scope; log in again"),
        (Done(1, b'{"ok":true,"data":{"messages":[]}}', b"{torn"), "exit status 1"),
        (Done(127, b"", b"env: node: No such file"), "needs node on PATH"),
        (FileNotFoundError(), "lark-cli is not found"),
        (PermissionError(13, "Permission denied"), "Permission denied"),
        (TimeoutError(), "timed out"),
    ],
)
def test_every_failure_of_either_search_is_unknown_and_wakes_nothing(warm, failing, failure, words):
    def fail(argv):
        if failing in argv and isinstance(failure, Exception):
            raise failure
        return failure if failing in argv else None

    warm.during_poll = fail
    warm.message("om_1", chat_type="p2p")
    result = warm.tick(60)
    assert (verdict(result), result.status) == ("unknown", 0)
    assert words in result.said
    assert "secret" not in result.said
    assert (warm.starts(), warm.seen()) == ([0], [])
    warm.during_poll = lambda argv: None
    assert warm.tick(60)["inbox"]["trigger"] == "delivered"


@pytest.mark.parametrize(
    ("login", "expected"),
    [("needs_refresh", "absent"), ("missing", "unknown"), ("error", "unknown")],
)
def test_only_an_available_login_is_used_though_each_gives_an_id(warm, login, expected):
    warm.account["login"] = login
    assert verdict(warm.tick(60)) == expected


def test_a_login_that_can_search_and_not_fetch_is_unknown_at_its_first_hit(warm):
    warm.account["scopes"] = " ".join(lark_cli.SEARCH_SCOPES)
    warm.message("om_1")
    result = warm.tick(60)
    assert (verdict(result), lark_cli.FETCH_SCOPES[0] in result.said) == ("unknown", True)


def test_a_bot_only_login_is_unknown(warm):
    warm.during_poll = lambda argv: answers({"identities": {"user": {"available": False}}})
    assert "no usable login" in warm.tick(60).said


def test_a_cut_off_answer_holds_if_anything_is_new_and_is_otherwise_unknown(warm):
    for number in range(801):
        warm.message(f"om_{number}")
    assert [verdict(result) for result in warm.minutes(2)] == ["holds", "unknown"]


def test_a_good_poll_clears_unknown_in_a_tick_that_also_starts_a_run(rig):
    rig.task("interval: 60, when: {feishu: 60}, run: x")
    rig.account["login"] = "missing"
    rig.tick()
    rig.account["login"] = "ready"
    assert (rig.tick(60).problems, rig.starts()) == ([], [0, 60])


def test_unknown_stays_a_problem_between_checks(rig):
    rig.task("when: {feishu: 300}, run: x")
    rig.account["login"] = "missing"
    rig.tick()
    result = rig.tick(60)
    assert verdict(result) == "skipped"
    assert "feishu is unknown since" in result.said


@pytest.mark.parametrize(("hours", "reported"), [(24, False), (25, True)])
def test_more_than_a_day_between_good_polls_is_a_problem(warm, hours, reported):
    warm.account["login"] = "missing"
    warm.tick(12 * 3600)
    warm.account["login"] = "ready"
    assert ("no good poll for 1d 1h" in warm.tick((hours - 12) * 3600).said) == reported


@pytest.mark.parametrize("good", [True, False])
def test_a_newer_daemons_polls_count_only_if_they_worked(warm, good):
    warm.task("interval: 900000, when: {feishu: 60}")
    warm.account["login"] = "missing"
    warm.tick(60)
    for _ in range(3):
        warm.now += DAY / 2
        moved = {"checked": {"feishu": iso(warm.now)}} | (
            {"since": iso(warm.now - 900)} if good else {}
        )
        (warm.state_dir / "inbox.json").write_text(json.dumps(warm.shared() | moved))
        result = warm.tick(30)
        assert (verdict(result), "feishu is unknown" in result.said) == ("skipped", not good)
    warm.account["login"] = "ready"
    assert ("no good poll" in warm.tick(30).said) == (not good)


def test_a_warm_up_says_if_it_was_cut_off(rig):
    rig.task("when: {feishu: 60}, run: x")
    for number in range(801):
        rig.message(f"om_{number}")
    assert "cut off" in rig.tick()["inbox"]["conditions"]["feishu"]["reason"]


@pytest.mark.parametrize("checked", ["2026-10-25T23:50:05.118290+00:00", "2026-10-25T23:50:05"])
def test_a_daemons_old_state_file_is_adopted_with_no_second_warm_up(rig, daemon, checked):
    daemon.add("inbox", 9000)
    rig.task("interval: 9000, when: {feishu: 300}")
    rig.state_dir.mkdir()
    old = {"seen": ["om_a1"], "since": checked, "checked": {"feishu": checked}, "theirs": [1]}
    (rig.state_dir / "inbox.json").write_text(json.dumps(old))
    rig.message("om_a1")
    rig.message("om_new")
    assert rig.tick()["inbox"]["reason"] == "1 new message needs you"
    state = rig.shared()
    assert (state["seen"], state["theirs"], state["version"]) == (["om_a1", "om_new"], [1], 1)


def test_no_message_text_is_stored(warm):
    warm.message("om_1")
    warm.minutes(2)
    stored = b"".join(path.read_bytes() for path in warm.state_dir.iterdir())
    assert b"om_1" in stored
    assert b"secret" not in stored


@pytest.mark.parametrize(
    ("version", "result", "words"),
    [
        ("1.0.9", "broken", "1.0.9 is too old, as 1.0.77 is needed; run `npm install"),
        ("1.0.76", "warning", "a reply needs 1.0.77, so run `npm install"),
        ("1.0.77", "ok", "lark-cli 1.0.77 is logged in"),
        ("1.0.100", "ok", "lark-cli 1.0.100 is logged in"),
        ("DEV", "ok", "an unknown version"),
    ],
)
def test_doctor_checks_the_version_of_lark_cli(rig, cli, version, result, words):
    rig.task("when: {feishu: 60}, run: x")
    rig.account["version"] = version
    rig.install_lark()
    (found,) = (one for one in cli("doctor", "--json").json["checks"] if one["link"] == "lark-cli")
    assert (found["result"], words in found["detail"]) == (result, True)
