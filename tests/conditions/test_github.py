"""The github condition, through a stand-in for `gh` or the real one."""

import os

import pytest

from emrg_tick.model.reading import handle_of
from tests.fakes.sources import ARE_REAL


@pytest.fixture
def github(rig, open_source):
    github = open_source("github")
    rig.task(f"interval: never, when: {{{github.when()}}}, run: x")
    return github


def taken(rig):
    return [list(map(handle_of, run.items["github"])) for run in rig.scripted.runs["inbox"]]


def test_every_page_is_read_and_only_by_get(rig, github):
    rig.tick()
    handles = [github.add() for _ in range(120)]
    rig.tick(60)
    assert taken(rig) == [handles]
    assert [request.split()[0] for request in github.server.requests] == ["GET"] * 4


def test_a_thread_wakes_again_when_it_is_updated(rig, github):
    rig.tick()
    handle = github.add()
    rig.minutes(2)
    github.threads[0]["updated_at"] = "2026-10-26T00:02:30Z"
    rig.minutes(2)
    assert taken(rig) == [[handle], [handle]]


def test_reasons_and_repos_narrow_it_and_a_subject_needs_no_url(rig, github, cli):
    when = github.when(reasons=["mention", "assign"], repos="ACME/*")
    rig.task(f"interval: never, when: {{{when}}}, run: x")
    rig.tick()
    for reason, repo in (
        ("mention", "acme/shop"),
        ("subscribed", "acme/shop"),
        ("assign", "other/x"),
    ):
        github.add(reason, repo)
    github.threads[0] |= {"subject": {"url": None}, "url": "https://api.example.com/threads/1"}
    words = cli("why", "inbox").words
    assert (
        "left out: 1 for another reason" in words and "left out: 1 of another repository" in words
    )
    rig.tick(60)
    assert taken(rig) == [["https://api.example.com/threads/1"]]


def test_a_review_request_counts_on_a_thread_that_keeps_the_reason_mention(rig, github):
    rig.task(f"interval: never, when: {{{github.when(reasons='review_requested')}}}, run: x")
    rig.tick()
    handle = github.add("mention", requested_reviewers=[{"login": "me"}])
    github.add("mention", requested_reviewers=[{"login": "bob"}])
    rig.minutes(3)
    assert taken(rig) == [[handle]]
    assert sum("/pulls/" in request for request in github.server.requests) == 2


def test_the_poll_interval_that_github_asks_for_is_obeyed(rig, github):
    github.headers = {"X-Poll-Interval": "180"}
    rig.tick()
    github.add()
    rig.minutes(5)
    assert (len(github.server.requests), rig.starts()) == (2, [180])


@pytest.mark.parametrize(
    ("failure", "words"),
    [
        ((401, b"Bad credentials"), "run `gh auth login --hostname 127.0.0.1:"),
        ((403, b"API rate limit exceeded"), "rate limit is used up"),
        ((403, b"Resource not accessible"), "a fine-grained token cannot read notifications"),
        ((200, b"not a list"), "not a list of notifications"),
    ],
)
def test_each_failure_is_unknown_with_its_cure(rig, github, failure, words):
    github.failure, github.is_failing = failure, True
    assert words in rig.tick().said


def test_a_gh_that_is_logged_out_or_missing_is_unknown(rig, github):
    del os.environ["GH_ENTERPRISE_TOKEN"]
    assert "gh is not logged in" in rig.tick().said
    os.environ["PATH"] = ""
    assert "gh is not found" in rig.tick(60).said


@pytest.mark.skipif(not ARE_REAL, reason="the stand-in has no TLS")
def test_a_wrong_certificate_is_unknown_and_says_so(rig, github):
    del os.environ["SSL_CERT_FILE"]
    assert "certificate" in rig.tick().said
