"""The fields that only a task with `run` has, and keys that are nobody's."""

import pytest

from tests.fakes.rig import parse


def checked(rig, cli, line, run="\n  run: x"):
    rig.write(f"- name: inbox\n  {line}{run}\n- {{name: other, type: t, run: x}}")
    return cli("check", "--json").json


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('confirm: ""', "write a few words on one line"),
        ('confirm: "**"', "write a few words on one line"),
        ('confirm: "one\\ntwo"', "write a few words on one line"),
        ('stdin: " "', "write some text"),
        ('env_file: "a\\0"', "NUL"),
        ("env: {A: [sk-secret]}", "env.A is not text"),
        ("env: {A: }", 'write a value, or ""'),
        ("env: {A=sk-secret}", 'env has a bad name at "A"; write NAME: value'),
        ("confrim: DONE", 'write "confirm"'),
        ("env: [A=sk-secret]", "write {NAME: value}"),
        ("env: A=sk-secret", "write {NAME: value}"),
        ("env_file: [.env]", "write some text"),
        ("max_cost_per_day: ¥50", "write US dollars"),
        ("max_cost_per_day: 5,50", "write US dollars"),
        ("max_cost_per_day: $5 a week", "write US dollars"),
        ("hours: 09:00-18:00", "write a window such as"),
        ("hours: 9-5", "write a window such as"),
        ("hours: workdays", "write a window such as"),
        ("retry: 3 times", "write a whole number"),
        ("calendar: [CN]", "write a country's code"),
        ("corn: 0 9 * * *", 'every 30 minutes; write cron: "0 9 * * *"'),
        ("crn: x", "write cron:"),
        ("cron_expression: x", "write cron:"),
        ("timing: '*/5 9 * * 1-5'", "write cron:"),
        ("at: '09:00'", "write cron:"),
        ("run_at: '09:00'", "write cron:"),
        ("every: 1d", "write interval: 1d"),
        ("Frequency: daily", "write interval: 1d"),
        ("once: true", "write interval: never"),
        ("cron: 5", "write five fields"),
    ],
)
def test_a_wrong_value_is_refused_with_its_line_and_the_other_tasks_run(rig, cli, line, words):
    (error,) = checked(rig, cli, line)["errors"]
    assert error.startswith('tasks.yml:2: task "inbox": ')
    assert (words in error, "sk-secret" in error) == (True, False)
    assert (rig.tick().status, rig.starts(), rig.starts("other")) == (2, [], [0])


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("env: prod", "env is text, so it is ignored; write a mapping"),
        ("env: [prod]", "env is a list"),
        ("confirm: true", "confirm is true or false"),
        ("stdin: 0", "stdin is a number"),
        ("env_file: [a]", "env_file is a list"),
        ("env-file: keys", "use env_file"),
        ("environment: {A: b}", "use env"),
        ("corn: 0 9 * * *\n  interval: 1h", "use cron"),
        ("quiet_hours: nights", "use hours"),
        ("budget: 5", "use max_cost_per_day"),
        ("retries: 3", "use retry"),
        ("retry: true", "retry is true or false"),
        ("hours: 8", "hours is a number"),
        ("group: [x]", "group is a list"),
        ("calendar: [work]", "write text or a mapping"),
        ("cron: 5\n  interval: 1h", "write text or a list"),
        ("max_cost_per_day: low", "write a number"),
        ("late: 3h", "late is ignored without cron"),
        ("max_runs_per_day: 5", "use max_wakes_per_day"),
        ("command: go", "use run"),
        ("config: {rant: 600}", 'put it under "when"'),
        ("schedule: [{from: 1:00, to: 2:00, interval: 60, timezone: UTC}]", "schedule.0.timezone"),
    ],
)
def test_what_looks_meant_for_the_tick_is_a_standing_warning_and_no_error(rig, cli, line, words):
    report = checked(rig, cli, line)
    (warning,) = report["warnings"]
    assert warning.startswith('tasks.yml:2: task "inbox": ')
    assert (report["errors"], words in warning) == ([], True)
    results = [rig.tick(), rig.tick(60)]
    assert ([(r.status, r.problems) for r in results], rig.starts()) == ([(0, [warning])] * 2, [0])


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("owner: me", 'name it "x-owner"'),
        ("icon: star", 'name it "x-icon"'),
        ("stdin: $HOME/prompt.md", "$HOME is not expanded in stdin"),
        ("env: {A: '${B}/c'}", "${B} is not expanded in env.A"),
        ("env: {API_KEY: sk-secret}", "env.API_KEY looks like a secret"),
    ],
)
def test_only_check_tells_of_what_may_be_meant(rig, cli, line, words):
    (warning,) = checked(rig, cli, line)["warnings"]
    assert (words in warning, "sk-secret" in warning, rig.tick().problems) == (True, False, [])


def test_a_note_named_as_one_and_emrgs_own_keys_are_passed_over(rig, cli):
    assert checked(rig, cli, "x-cron: 7\n  description: d")["warnings"] == []


@pytest.mark.parametrize("line", ["env: {A: b}", "env_file: f", "stdin: f"])
def test_on_a_task_of_emrgds_they_are_left_alone_and_named_by_check(rig, cli, line):
    rig.write(f"- name: inbox\n  type: t\n  {line}")
    report = cli("check", "--json").json
    (warning,) = report["warnings"]
    assert (report["errors"], "emrgd reads this record too" in warning) == ([], True)
    assert rig.tick().problems == []


@pytest.mark.parametrize(("items", "warnings"), [("false", 1), ("true", 0)])
def test_check_tells_of_a_run_that_reads_items_which_it_is_not_given(rig, cli, items, warnings):
    rig.task(f"run: 'cat $EMRG_TICK_ITEMS', items: {items}")
    assert cli("check", "--json").out.count("add `items: true`") == warnings


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        *(
            (f"max_cost_per_day: {amount}", "max_cost_per_day: 5")
            for amount in ("$5", "'5'", "5$", "US$5.00", "5 USD", "5 dollars", "$5/day", "5美元")
        ),
        ("max_cost_per_day: $1,200.50", "max_cost_per_day: 1200.5"),
        (
            "hours: {days: mon, from: 9:00, to: 18:00}",
            "hours: [{days: mon, from: 9:00, to: 18:00}]",
        ),
        ('items: "true"', "items: true"),
        ("group: 1", 'group: "1"'),
        ("confirm: 200", 'confirm: "200"'),
        ("retry: '2'", "retry: 2"),
        ("late: '600'\n  cron: '@daily'", "late: 10m\n  cron: '@daily'"),
    ],
)
def test_a_value_that_is_plainly_meant_for_its_field_means_what_it_says(written, plain):
    one, other, bare = (parse(f"- name: a\n  run: x\n  {line}")[0] for line in (written, plain, ""))
    assert (one.errors + one.warnings, one.task) == ((), other.task)
    assert one.task != bare.task


def test_set_never_replaces_a_working_value_with_one_that_is_ignored(rig, cli):
    rig.task("run: x, max_cost_per_day: 2, hours: [{days: mon}], env: {A: b}")
    before = rig.file.read_bytes()
    for change in ("max_cost_per_day=plenty", "hours=8", "env=prod"):
        said = cli("set", "inbox", change)
        assert (said.status, "would be ignored" in said.err) == (2, True)
    assert rig.file.read_bytes() == before
    cli("set", "inbox", "max_cost_per_day=$5")
    assert rig.records()[0].task.max_cost_per_day == 5


@pytest.mark.parametrize(
    ("more", "warnings"), [("", 1), ("interval: never", 0), ("cron: '@daily'", 0)]
)
def test_check_says_that_a_woken_task_with_no_interval_also_runs_by_itself(
    rig, cli, more, warnings
):
    rig.task(f"run: x, when: {{rant: 60}}, {more}")
    assert cli("check").out.count("also runs every 30 minutes") == warnings
