"""The `items` command, and how the other commands show batches and what is set aside."""

import os

import pytest

from emrg_tick.model.instants import DAY, iso_seconds
from tests.fakes import programs


@pytest.fixture
def scans(rig, open_source):
    """One file is done, and one is set aside. Three more wait for the task's hours."""
    source = open_source("files")
    fields = f"interval: never, when: {{{source.when()}}}, items: 2, run: AGENT"
    rig.task(fields + ", hours: {from: '00:00', to: '12:00'}")
    source.bad, source.good = source.add("bad.pdf"), source.add("good.pdf")
    rig.scripted.bad = {source.bad}
    for _ in range(9):
        rig.tick(3600)
    source.waiting = [source.add(f"{number}.pdf") for number in range(3)]
    rig.tick(4 * 3600)
    return source


def listed(cli):
    return {
        item["handle"]: item["status"] for item in cli("items", "inbox", "--json").json["items"]
    }


def test_it_lists_what_waits_or_is_set_aside_and_counts_the_rest(rig, cli, scans):
    before = programs.snapshot(rig.state_dir)
    answer = cli("items", "inbox", "--json").json
    assert answer["items"][-1] == {
        "task": "inbox",
        "condition": "files",
        "handle": scans.bad,
        "status": "set_aside",
        "failures": 5,
        "found": "2026-10-26T01:00:00+00:00",
        "reason": "exit status 9",
        "next_try": None,
        "note": None,
        "from": None,
        "conversation": None,
    }
    assert listed(cli) == dict.fromkeys(scans.waiting, "waiting") | {scans.bad: "set_aside"}
    assert "inbox has 3 waiting, 1 done, 1 set aside." in cli("items", "inbox").words
    assert programs.snapshot(rig.state_dir) == before


@pytest.mark.parametrize("command", [["--dry-run"], ["status"], ["why", "inbox"]], ids=str)
def test_the_other_commands_show_the_batch_and_what_is_set_aside(cli, scans, command):
    assert "3 waiting, 1 set aside; a run takes up to 2" in cli(*command).words


def test_forecast_has_a_run_for_each_batch(cli, scans):
    (task,) = cli("forecast", "--json").json["tasks"]
    assert [at[8:16] for at in task["runs"]] == ["27T00:00", "27T00:01"]


@pytest.mark.parametrize("typed", ["set-aside", "handle", "relative"])
def test_again_gives_an_item_a_new_run(rig, cli, scans, typed, monkeypatch):
    monkeypatch.chdir(scans.folder)
    typed = {"handle": scans.bad, "relative": "bad.pdf"}.get(typed, typed)
    assert "would run again" in cli("items", "inbox", "--again", typed, "--dry-run").out
    assert listed(cli)[scans.bad] == "set_aside"
    assert cli("items", "inbox", "--again", typed, "--json").json["again"] == [scans.bad]
    rig.scripted.bad = set()
    rig.tick(DAY / 2)
    assert rig.minutes(2)[-1].problems == []
    assert sorted(rig.batches()[-2] + rig.batches()[-1]) == [*scans.waiting, scans.bad]
    rows = cli("history", "--json", "-n", 0).json["events"]
    assert [row["kind"] for row in rows if row.get("id_count") and row["kind"] != "started"] == [
        "set_aside",
        "again",
    ]


def test_what_is_dropped_gets_no_run_and_is_no_problem(rig, cli, scans):
    runs = len(rig.starts())
    assert (
        "3 items of inbox will now count as done" in cli("items", "inbox", "--drop", "waiting").out
    )
    cli("items", "inbox", "--drop", scans.bad)
    assert (rig.tick(DAY / 2).problems, len(rig.starts()), listed(cli)) == ([], runs, {})
    assert "dropped files by hand" in cli("history").words


def test_a_backlog_from_before_the_warm_up_can_be_worked_off(rig, cli):
    rig.task("interval: never, when: {feishu: 60}, items: 2, run: AGENT")
    for number in range(3):
        rig.message(f"om_{number}")
    rig.minutes(2)
    assert cli("items", "inbox", "--again", "passed-over").status == 0
    rig.minutes(4)
    assert sorted(map(len, rig.batches())) == [1, 2]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["inbox", "--again", "nope.pdf"], 'has no item "nope.pdf"; give a handle that'),
        (["inbox", "--drop", ""], 'has no item ""'),
        (["inbox", "--drop", "waiting", "--again", "waiting"], "either --again or --drop"),
        (["outbox"], "outbox"),
    ],
)
def test_a_mistake_is_named_and_changes_no_item(cli, scans, words, said):
    before, answer = listed(cli), cli("items", *words)
    assert (answer.status, said in answer.words, listed(cli)) == (2, True, before)


def test_an_item_that_a_run_holds_is_refused(real, cli, open_source):
    scans = open_source("files")
    real.task(f"interval: never, when: {{{scans.when()}}}, items: 1, run: AGENT")
    held, other = scans.add("a"), scans.add("b")
    (real.home / "hold").touch()
    real.tick()
    refusal = cli("items", "inbox", "--drop", held)
    assert (refusal.status, "a run holds" in refusal.words) == (2, True)
    assert cli("items", "inbox", "--drop", "waiting", "--json").json["dropped"] == [other]
    assert listed(cli) == {held: "taken"}


@programs.posix_only
def test_a_handle_stays_text_and_can_be_copied_from_the_screen(rig, cli, open_source):
    scans = open_source("files")
    rig.task(f"interval: never, when: {{{scans.when(settle='1h')}}}, items: 2, run: AGENT")
    scans.add("a\x1b[2J\n[red]b")
    assert "it waits for 1h with no new file" in rig.tick()["inbox"]["reason"]
    shown = os.path.join(scans.folder, r"a\x1b[2J\n[red]b")
    assert shown in cli("items", "inbox").out
    assert cli("items", "inbox", "--drop", shown).out.endswith(f"done: {shown}\n")


@pytest.mark.parametrize(
    ("retry", "reports", "time"), [(0, False, "01:01"), (2, False, "00:06"), (2, True, "00:11")]
)
def test_an_item_is_not_tried_before_the_time_that_is_shown(
    rig, cli, open_source, retry, reports, time
):
    source = open_source("files")
    rig.task(f"when: {{{source.when(1800)}}}, items: 2, retry: {retry}, run: x")
    rig.scripted.reports, rig.scripted.bad = reports, {source.add()}
    rig.minutes(2)
    assert f"it can be tried again at {time}" in cli("items").words
    assert ("but retry 1 of 2 is due" in cli("--dry-run").words) == (time == "00:06")
    shown = cli("items", "--json").json["items"][0]["next_try"]
    rig.pass_time(3700)
    assert f"T{time}" in shown and shown <= iso_seconds(rig.scripted.runs["inbox"][1].started)
