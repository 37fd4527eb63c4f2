"""`doctor` finds what would make a round of the daemon's the wrong one."""

import os

import pytest


@pytest.fixture
def examine(rig, daemon, cli):
    prompt = rig.home / "task-templates" / "mine.md"
    prompt.parent.mkdir()
    prompt.write_text("End with **Round done**.")
    os.utime(prompt, (0, 0))

    def examine(fields, **handler):
        rig.task(fields)
        daemon.add("inbox", 1800, **handler)
        checks = cli("doctor", "--json").json["checks"]
        own = [one for one in checks if one["link"].endswith(" inbox") and one["result"] != "ok"]
        return " ".join(f"{one['result']}: {one['detail']}" for one in own)

    return examine


@pytest.mark.parametrize("fields", ["type: mine, confirm: ROUND DONE", "type: evolution"])
def test_a_sound_task_is_ok(examine, fields):
    assert examine(fields) == ""


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ("type: other", "broken: there is no prompt at"),
        ("interval: 1800", "broken: it has no `type`"),
        ("type: mine, confirm: FINISHED", 'never asks for "FINISHED"'),
        ("type: paper, confirm: ROUND DONE", "every run would fail"),
        ("type: mine, interval: 21600", "emrgd runs it every 30m, not every 6h"),
    ],
)
def test_a_wrong_prompt_or_interval_is_found(examine, fields, words):
    assert words in examine(fields)


def test_only_the_newer_daemon_has_a_prompt_for_feishu(examine, daemon):
    assert ("self-evolution prompt" in examine("type: feishu")) is not daemon.newer


def test_an_agent_that_the_daemon_does_not_know_is_found(examine):
    assert 'no folder for the agent "inbox"' in examine("type: mine", is_registered=False)


def test_the_older_daemon_misses_a_prompt_that_came_after_its_start(examine, daemon, rig):
    os.utime(rig.home / "emrgd.token", (0, 1))
    os.utime(rig.home / "task-templates" / "mine.md", (0, 2))
    assert ("emrg server restart" in examine("type: mine")) is not daemon.newer


def test_with_the_daemon_down_its_user_is_told_to_start_it(rig, cli):
    rig.task("type: evolution")
    for said in (cli("doctor").words, cli("--dry-run").words):
        assert "start it with `emrg server restart`" in said and "`run`" not in said


@pytest.mark.parametrize(
    ("change", "is_needed"),
    [
        ("interval=600", True),
        ("config.project=x", True),
        ("when.rant=600", False),
        ("confirm=OK", False),
    ],
)
@pytest.mark.parametrize("is_newer", [False, True])
def test_set_advises_a_restart_only_where_one_is_needed(rig, cli, change, is_needed, is_newer):
    rig.task("type: mine")
    (rig.home / ("agents.yml" if is_newer else "projects.yml")).touch()
    assert ("server restart" in cli("set", "inbox", change).out) == (is_needed and not is_newer)


@pytest.mark.parametrize("row", ['{"project": ""}', '{"message": "x"}', '["t", null, "pending"]'])
def test_a_rant_that_names_no_agent_is_explained(rig, cli, row):
    rig.task("type: mine, when: {rant: 60}")
    (rig.home / "rants.jsonl").write_text(row)
    said = cli("why", "inbox").words
    assert "line 1 is an open rant with no agent or project" in said and "another" not in said
