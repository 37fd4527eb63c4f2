"""Telling a usage limit from other failures, and reading its reset."""

import json
from datetime import datetime

import pytest

from tests.fakes.programs import posix_only
from tests.runners.test_result import claude, judged, printing, recorded

HIT = "You've hit your"
CODEX = "You\u2019ve hit your usage limit. Upgrade to Pro, or try again"
SHANGHAI = "(Asia/Shanghai)"
NEW_YORK = "(America/New_York)"


def instant(text):
    return text and datetime.fromisoformat(text).timestamp()


@pytest.mark.parametrize(
    ("now", "text", "reset"),
    [
        ("12-26T17:00+08", f"{HIT} 5-hour limit · resets 9:30pm {SHANGHAI}", "2026-12-26T21:30+08"),
        ("12-26T22:00+08", f"{HIT} 5-hour limit · resets 12am {SHANGHAI}", "2026-12-27T00:00+08"),
        ("12-26T09:00+08", f"{HIT} session limit · resets 12pm {SHANGHAI}", "2026-12-26T12:00+08"),
        ("12-31T23:00+08", f"{HIT} 5-hour limit · resets 2am {SHANGHAI}", "2027-01-01T02:00+08"),
        ("12-26T09:00Z", f"{HIT} weekly limit · resets Dec 30, 6pm {SHANGHAI}", "2026-12-30T10Z"),
        ("12-29T09:00Z", f"{HIT} weekly limit · resets Jan 2, 6pm {SHANGHAI}", "2027-01-02T10Z"),
        ("12-26T09Z", f"{HIT} Opus limit · resets Jan 1, 2027, 6pm {SHANGHAI}", "2027-01-01T10Z"),
        ("04-20T09Z", f"{HIT} limit · resets Apr 23 at 4pm (America/Recife)", "2026-04-23T19Z"),
        ("12-26T09:00Z", "Claude AI usage limit reached|1762952400", "2025-11-12T13:00Z"),
        ("12-26T23:00Z", "5-hour limit reached ∙ resets 2am", "2026-12-27T02:00Z"),
        ("12-26T17:00Z", f"{CODEX} at 8:06 PM.", "2026-12-26T20:06Z"),
        ("12-26T17:00Z", f"{HIT} usage limit. Try again at 8:06 PM.", "2026-12-26T20:06Z"),
        ("12-26T17:00Z", f"ERROR: {CODEX} at Dec 30th, 2026 6:06 PM.", "2026-12-30T18:06Z"),
        ("12-26T17:00Z", f"{CODEX} in 2 days 3 hours 5 minutes.", "2026-12-28T20:05Z"),
        ("12-26T17:00Z", f"{CODEX} later.", None),
        # The clocks go forward, and back.
        ("03-08T00:30-05", f"{HIT} limit · resets 5am {NEW_YORK}", "2026-03-08T05:00-04"),
        ("11-01T00:30-04", f"{HIT} limit · resets 1:30am {NEW_YORK}", "2026-11-01T01:30-04"),
        ("11-01T01:45-04", f"{HIT} limit · resets 1:30am {NEW_YORK}", "2026-11-01T01:30-05"),
        # Within the minute of the reset, and after it.
        ("12-26T20:06:20Z", f"{CODEX} at 8:06 PM.", "2026-12-26T20:06Z"),
        ("12-26T20:10Z", f"{CODEX} at 8:06 PM.", None),
        ("01-02T09:00Z", f"{HIT} weekly limit · resets Dec 30, 6pm", None),
        ("12-26T09:00Z", f"{HIT} limit · resets Feb 31, 6pm", None),
        ("12-26T09:00Z", f"{HIT} limit · resets Foo 3, 6:99pm", None),
        ("12-26T09:00Z", f"{HIT} limit · resets 6pm (../../etc)", None),
        ("12-26T09:00Z", f"{HIT} limit · resets 6pm (Mars/Olympus)", None),
    ],
)
def test_the_reset_is_read_from_the_agents_error(now, text, reset):
    for stdout in (text, claude(is_error=True, result=text)):
        run = judged(stdout, bad_end="exit status 1", at=instant(f"2026-{now}"))
        assert (run.kind, run.reset) == ("limited", instant(reset))


@pytest.mark.parametrize(
    ("stdout", "bad_end"),
    [
        (claude(result=f"{HIT} limit · resets 6pm"), "exit status 1"),
        (claude() + f"{HIT} limit · resets 6pm", "exit status 1"),
        (f"{HIT} limit · resets 6pm", None),
        (f"{HIT} limit · resets 6pm", "timed out after 1h"),
        (f"{HIT} limit · resets 6pm\nbut something else failed", "exit status 1"),
        (f"The mail says: {HIT} limit", "exit status 1"),
        (claude(is_error=True, result="Credit balance is too low"), "exit status 1"),
        ("ERROR: Quota exceeded. Check your plan and billing details.", "exit status 1"),
        (recorded("claude-quota.json"), "exit status 1"),
    ],
)
def test_an_answer_an_empty_balance_or_a_quota_is_an_ordinary_failure(stdout, bad_end):
    run = judged(stdout, bad_end=bad_end)
    assert run.kind == "failed"


@pytest.mark.parametrize(
    ("stdout", "is_outage"),
    [
        ("API Error: 529 Overloaded. This is a server-side issue, usually temporary", True),
        (claude(is_error=True, result="API Error: 503 Overloaded."), True),
        ("ERROR: unexpected status 503 Service Unavailable: Overloaded, url: x", True),
        (claude(result="API Error: 529 Overloaded"), False),
        (claude(is_error=True, result="API Error: 500 Internal server error"), True),
        (claude(is_error=True, result="API Error: 400 Could not process the input"), False),
        ("The mail says: API Error: 529", False),
    ],
)
def test_an_outage_is_known_only_from_the_agents_own_error(stdout, is_outage):
    run = judged(stdout, bad_end="exit status 1")
    assert run.kind == ("outage" if is_outage else "failed")


@pytest.mark.parametrize(("status", "reset"), [("rejected", 1798291800), ("allowed", None)])
def test_a_streams_event_gives_the_reset_whatever_the_words(status, reset):
    info = {"status": status, "resetsAt": 1798291800}
    fields = {"type": "rate_limit_event", "session_id": "a", "rate_limit_info": info}
    event = json.dumps(fields) + "\n"
    run = judged(event + claude(is_error=True, api_error="usage_limit_reached", result="No."))
    assert (run.kind, run.reset) == ("limited", reset)
    assert judged(event + claude()).is_success


@pytest.mark.parametrize("name", ["claude-usage-limit.jsonl", "codex-usage-limit.jsonl"])
def test_the_real_agents_refusals(name):
    run = judged(recorded(name), bad_end="exit status 1", at=instant("2026-12-26T19:37Z"))
    assert (run.kind, run.reset) == ("limited", instant("2026-12-26T22:30Z"))


@pytest.mark.parametrize(
    ("printed", "reason"),
    [
        ("codex\nERROR: stream disconnected\ntokens used\n5,200\n", "ERROR: stream disconnected"),
        ("codex\r\nERROR: no space\r\ntokens used\r\n5.200\r\n", "ERROR: no space"),
        ("counting\nERROR: one is left\nfiles left\n5,200\n", "5,200"),
    ],
)
def test_the_reason_is_codexs_error_and_not_its_count_of_tokens(real, printed, reason):
    printing(real, printed, status=1, fields="retry: 0")
    real.install_lark()
    assert f"failed: exit status 1: {reason};" in real.installed("--wait").stderr


@posix_only
@pytest.mark.parametrize("after_a_tool", ["", "\ntokens used\n5,200"])
def test_a_real_run_that_is_refused_holds_its_task(real, after_a_tool):
    printing(real, "", stderr=f"codex\nERROR: {CODEX} at 3:00 AM.{after_a_tool}", status=1)
    real.install_lark()
    done = real.installed("--wait")
    assert done.returncode == 1
    assert done.stderr == "emrg-tick: a usage limit holds up inbox until 03:00; each then runs\n"
    assert real.tick(9000)["inbox"]["next_run"] == "2026-10-26T03:01:00+00:00"
