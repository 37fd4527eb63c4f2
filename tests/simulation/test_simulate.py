"""`simulate`: its fixtures, its report and what it refuses."""

import textwrap

import pytest

from tests.fakes import programs
from tests.fakes.programs import ROOT, snapshot

HEAD = "start: 2026-10-26T08:00:00+08:00\nlength: 6h\n"
INBOX = "interval: 14400, when: {feishu: 300, rant: 600}, run: AGENT"


@pytest.fixture
def simulate(rig, cli):
    def play(text, *words, task=INBOX, head=HEAD):
        if task:
            rig.task(task)
        (rig.home / "scenario.yml").write_text(head + textwrap.dedent(text), "utf-8")
        return cli("simulate", *words)

    return play


@pytest.mark.parametrize("folder", sorted(ROOT.glob("examples/scenarios/*")), ids=lambda p: p.name)
def test_each_fixture_runs_as_it_expects(folder):
    done = programs.run(programs.command(), "simulate", folder)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.endswith("that it expects.\n")
    assert "\x1b" not in done.stdout


def test_it_reads_no_source_and_touches_no_file(rig, simulate):
    rig.rant()
    calls = rig.install_lark().with_suffix(".json.calls")
    rig.task(INBOX)
    rig.tick()
    simulate("")
    before = snapshot(rig.home.parent)
    report = rig.installed("simulate", "--json", "--wait").stdout
    assert (report.count('"cadence"'), calls.exists()) == (2, False)
    assert snapshot(rig.home.parent) == before


def test_the_report_has_runs_empty_rounds_waits_and_polls(simulate):
    events = """
        run_time: 3m
        events:
          - {after: 72m, arrives: feishu, count: 2}
          - {after: 2h, arrives: rant}
          - {after: 2h, fails: inbox}
          - {after: 3h, down: feishu, for: 10m}
          - {after: 359m, arrives: feishu}
    """
    report = simulate(events, "--json").json
    assert [(run["at"][11:], run["causes"], run["result"]) for run in report["runs"]] == [
        ("08:00:00+08:00", ["cadence"], "ok"),
        ("09:15:00+08:00", ["feishu"], "ok"),
        ("10:00:00+08:00", ["rant"], "failed"),
        ("10:23:00+08:00", ["rant"], "ok"),
    ]
    counts = {"name": "inbox", "rounds": 4, "failed": 1, "empty": 1, "unserved": 1, "set_aside": 0}
    assert report["tasks"] == [
        counts | {"sent": 0, "unsent": 0, "median_wait": 180, "longest_wait": 1380}
    ]
    assert report["polls"]["feishu"] == 72
    said = simulate(events)
    for words in (
        "09:12 +1h12m feishu 2 messages arrive 09:15 +1h15m inbox runs (feishu)",
        "inbox is put off until 10:23: it backs off after 1 failed run",
        "inbox finds feishu unknown 11:10 +3h10m inbox can check feishu again",
        "inbox 4 1 1 3m 23m",
        "inbox had not dealt with 1 item by the end.",
    ):
        assert words in said.words
    assert "arrive" not in simulate(events, "--quiet").words.replace("arrival", "")


def test_runs_that_differ_are_shown_as_expect_would_have_them(simulate):
    said = simulate("""
        events: [{after: 72m, arrives: feishu}]
        expect:
          - {task: inbox, after: 0m, cause: rant}
          - {task: inbox, after: 70m}
          - {task: INBOX, after: 5h15m, cause: cadence, result: ok}
    """)
    assert said.status == 1
    assert said.words.endswith(
        "line 6 expects {task: inbox, after: 0m, cause: rant} "
        "but it ran {task: inbox, after: 0m, cause: cadence} "
        "line 7 expects {task: inbox, after: 1h10m} "
        "it also ran {task: inbox, after: 1h15m, cause: feishu}"
    )
    assert len(simulate("expect: []", "--json").json["differences"]) == 2


def test_a_daemons_task_is_played_as_if_the_tick_ran_it(simulate):
    said = simulate("", task="interval: 7200, type: evolution")
    assert (said.out.count("runs (cadence)"), "as if the tick ran them" in said.words) == (3, True)


def test_windows_are_in_the_zone_of_the_start_and_not_the_machines(simulate):
    task = "interval: 86400, schedule: [{from: '09:00', to: '09:30', interval: 60}], run: x"
    runs = simulate("", "--json", task=task).json["runs"]
    assert (runs[1]["at"], len(runs)) == ("2026-10-26T09:00:00+08:00", 31)


def test_the_cadence_deals_with_what_no_task_has_a_condition_for(simulate):
    report = simulate(
        "events: [{after: 1h, arrives: feishu}]", "--json", task="run: x, interval: 7200"
    )
    assert (report.json["tasks"][0]["longest_wait"], report.json["polls"]) == (3600, {})


def test_answers_wait_in_the_outbox_while_on_success_is_down(simulate):
    script, task = "events: [{after: 0m, down: on_success, for: %s}]", "run: x, on_success: y"
    words = simulate(script % "5m", task=task).words
    assert "fails to deliver an answer, and tries again at" in words and "delivers an" in words
    (back,), (down,) = (
        simulate(script % length, "--json", task=task).json["tasks"] for length in ("5m", "9d")
    )
    assert (back["sent"], back["unsent"], down["sent"]) == (back["rounds"], 0, 0)
    assert "had not delivered" in simulate(script % "9d", task=task).words


def test_the_engines_options_and_problems_show(rig, simulate):
    rig.write("- {name: a, run: x, timeout: 60}\n- {name: b, run: x}")
    words = simulate("run_time: 2m", "--max-starts", "1", task=None).words
    for part in ("b is put off: --max-starts is 1", "timed out after 1m"):
        assert part in words


def test_a_message_that_the_warm_up_passes_over_is_pointed_out(simulate):
    assert "warm-up: 1 earlier message" in simulate("events: [{after: 0, arrives: feishu}]").words


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "events: [{after: 5, arrives: feishu}]",
            "3: after is 5; write its unit too, as in 5s or 5m",
        ),
        ("events: [{after: 7h, arrives: feishu}]", "past the end, as length is 6h"),
        ("events: [{after: 1h, arrives: slack}]", "write one of rant, feishu"),
        ("events: [{after: 1h, fails: inbx}]", 'fails is "inbx"; write one of inbox'),
        ("events: [{after: 1h, down: ticks}]", "for is missing; write for: 30m"),
        ("events: [{after: 1h, arrives: rant, down: rant}]", "has one of arrives, down, fails"),
        ("events: [{after: 1h, arrives: rant, cuont: 2}]", 'is not a key here; write "count"'),
        ("events: [{after: 1h, arrives: rant, count: 0}]", "the least is 1"),
        ("events: [{after: 1h, arrives: rant, count: 10001}]", "over 10,000 items arrive"),
        ("events: [" + "1," * 10_001 + "]", "over 10,000 events, which is the limit"),
        ("events: {after: 1h}", "write a list"),
        ("expect:", "or [] for none"),
        ("expect: [inbox]", "write {task: inbox"),
        ("expect: [{task: inbox, after: 0m, cause: luck}]", "write one of cadence"),
        ("expects: []", 'write "expect"'),
        ("length: 1d", '3: "length" is given twice'),
        ("run_time: soon", "write a length of time such as"),
        ("timezone: Mars", "write an IANA name"),
        ("events:\n\t- {}", "a tab in its indentation"),
        ("#" * 2**20, "larger than 1 MB, which is the limit"),
    ],
    ids=lambda text: text[:40],
)
def test_a_bad_scenario_gets_its_line_and_what_to_write(simulate, text, said):
    result = simulate(text)
    assert (result.status, result.out) == (2, "")
    assert "scenario.yml:" in result.err and said in result.err


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "not a scenario"),
        ("- name: inbox", "not a scenario"),
        ("length: 1d", "start is missing"),
        ("start: 2026-10-26 08:00\nlength: 1d", "write a time with its offset"),
        ("start: 2026-10-26T08:00Z\nlength: 91d", "the limit is 90d"),
    ],
)
def test_a_bad_start_or_length_is_refused(simulate, text, said):
    assert said in simulate(text, "--json", head="").json["problems"][0]


def test_errors_of_both_files_come_in_one_go(simulate):
    said = simulate("run_time: x\ntimezone: y", task="interval: 5")
    assert [line.split(":")[1].strip() for line in said.err.splitlines()] == [
        "tasks.yml",
        "scenario.yml",
        "scenario.yml",
    ]


def test_a_scenario_as_windows_saves_it_plays_the_same(rig, cli, simulate):
    clean = simulate("events:\n  - {after: 72m, arrives: feishu}", "--json").json
    path = rig.home / "scenario.yml"
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-16"))
    assert cli("simulate", path, "--json").json == clean


def test_a_bad_arrival_is_set_aside_and_the_rest_is_done_in_batches(simulate):
    task = "interval: never, when: {files: {path: scans, settle: 2m}}, items: 4, run: x"
    events = """
        events:
          - {after: 1m, arrives: files, bad: true}
          - {after: 2m, arrives: files, count: 2}
          - {after: 2h, arrives: files, count: 9}
    """
    report = simulate(events, "--json", task=task).json
    good = [run["items"] for run in report["runs"] if run["result"] == "ok"]
    assert (sum(map(len, good)), [len(ids) for ids in good[-3:]]) == (11, [4, 4, 1])
    (tally,) = report["tasks"]
    assert (tally["set_aside"], tally["unserved"], tally["empty"]) == (1, 0, 0)
    said = simulate(events, task=task).words
    assert "it waits for 2m with no new file" in said
    assert "inbox sets files-1 aside" in said


def test_a_rant_cannot_be_a_bad_item(simulate):
    said = simulate("events: [{after: 1m, arrives: rant, bad: true}]")
    assert (said.status, "rant has no items that can be bad" in said.words) == (2, True)
