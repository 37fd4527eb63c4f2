"""Outages, refused logins and usage limits, as the real agents print them with default retries.

`make test-outages` writes `recorded/refusals-*.json`. A status of null is a run that was ended.
"""

import json

import pytest

from emrg_tick.agents import last_words
from emrg_tick.agents.refusals import Refusal, refusal_of
from emrg_tick.agents.reports import Reports
from emrg_tick.runners.answers import last_line
from tests.runners.test_result import claude, printing, recorded

OUTAGE = Refusal(False)
RUNS = {
    f"{agent} {name}": run
    for agent in ("claude", "codex", "gemini", "opencode")
    for name, run in json.loads(recorded(f"refusals-{agent}.json")).items()
}


def report_in(stdout):
    reports = Reports()
    for line in filter(None, stdout.encode().splitlines()):
        reports.read_line(line)
    return reports.outcome({})


def refusal(stdout, stderr="", now=1.8e9):
    lines = [last_words(text.encode()) or last_line(text) for text in (stdout, stderr)]
    return refusal_of(report_in(stdout), lines, now)


def printed(name):
    return ["".join(f"{line}\n" for line in RUNS[name][key]) for key in ("stdout", "stderr")]


def cases(*starts):
    return [name for name in RUNS if name.split()[1].startswith(starts)]


@pytest.mark.parametrize("name", cases("429", "5", "no-connection"))
def test_a_busy_broken_or_unreachable_service_is_an_outage(name):
    assert refusal(*printed(name)) == OUTAGE


@pytest.mark.parametrize("name", cases("401", "no-login"))
def test_a_refused_or_missing_login_is_an_outage_with_that_agents_cure(name):
    found = refusal(*printed(name))
    assert not found.is_limit and found.login.startswith(name.split()[0])


@pytest.mark.parametrize("name", cases("balance", "quota", "length"))
def test_a_spent_balance_or_quota_is_an_ordinary_failure(name):
    assert refusal(*printed(name)) is None


@pytest.mark.parametrize("name", cases("limit"))
def test_a_usage_limit_is_one_in_text_and_in_json(name):
    ended = RUNS[name]["ended"]
    found = refusal(*printed(name), ended)
    assert found.is_limit
    if name.split()[1] in ("limit", "limit-credits"):
        assert 3 * 3600 < found.reset - ended <= 4 * 3600


@pytest.mark.parametrize(
    "line",
    [
        "503",
        "curl: (22) The requested URL returned error: 503",
        "connection refused",
        "ERROR: unexpected status 503 from the registry",
        "Not logged in",
        "Failed to authenticate: wrong password",
        "Upload failed (Status: 503)",
        "The mail says: API Error: Repeated 529 Overloaded errors",
        '{\n  "error": {\n    "type": "Error",\n    "message": "Down",\n    "code": 503\n  }\n}',
    ],
)
def test_an_ordinary_commands_last_line_is_no_outage(line):
    assert refusal(line, line) is None


@pytest.mark.parametrize(
    "words",
    [
        "API Error: Repeated 529 Overloaded errors",
        "Not logged in · Please run /login",
        "[API Error: 401 invalid x-api-key]",
        "[API Error: The model is overloaded.]",
    ],
)
def test_the_text_of_an_answer_never_counts(words):
    assert refusal(claude(result=words), words) is None


@pytest.mark.parametrize(
    ("fields", "words", "expected"),
    [
        ({"api_error_status": 502}, "New words", OUTAGE),
        ({"api_error": "connection_failed"}, "New words", OUTAGE),
        ({"api_error_status": 400}, "API Error: 503 Overloaded", None),
        ({"api_error_status": 429, "api_error_type": "insufficient_quota"}, "New words", None),
    ],
)
def test_the_structured_error_outranks_the_words(fields, words, expected):
    assert refusal(claude(is_error=True, result=words, **fields)) == expected


def test_a_key_that_google_refuses_with_400_is_a_refused_login():
    stderr = recorded("gemini-key.json").replace('"code": 401', '"code": 400')
    assert refusal("", stderr).login == "gemini"


def test_qwen_codes_refused_key_has_its_own_cure():
    assert refusal(recorded("qwen-key.json")).login == "qwen"


def test_an_outage_that_codex_got_over_is_not_blamed_for_a_later_time_out():
    stdout, _ = printed("codex no-connection json")
    working = {"type": "item.started", "item": {"type": "command_execution"}}
    assert refusal(stdout + json.dumps(working)) is None


def test_an_answer_that_opencode_cut_off_is_an_error():
    assert "cut off" in report_in(printed("opencode length json")[0]).error


@pytest.mark.parametrize("name", ["gemini-good.json", "gemini-good.jsonl"])
def test_geminis_thinking_counts_as_output(name):
    assert report_in(recorded(name)).usage.output_tokens == 400 + 100


def test_a_run_fails_with_the_reason_that_gemini_gives_on_stderr(real):
    printing(real, *printed("gemini quota json"), status=173)
    real.tick(0, "--wait")
    reason = "Gemini CLI: You have exhausted your daily quota on this model. (Status: 429)"
    assert real.state().result.reason == f"exit status 173: {reason}"
