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
        ("corn: 0 9 * * *", 'not a field; write cron: "0 9 * * *"'),
        ("crn: x", 'write "cron"'),
        ("cron_expression: x", "write cron:"),
        ("timing: '*/5 9 * * 1-5'", "write cron:"),
        ("at: '09:00'", "write cron:"),
        ("run_at: '09:00'", "write cron:"),
        ("every: 1d", "write interval: 1d"),
        ("Frequency: daily", "write interval: 1d"),
        ("once: true", "write interval: never"),
        ("cron: 5", "write five fields"),
        ("env: prod", "write {NAME: value}"),
        ("env-file: keys", 'write "env_file"'),
        ("environment: {A: b}", 'write "env"'),
        ("quiet_hours: nights", 'write "hours"'),
        ("budget: 5", 'write "max_cost_per_day"'),
        ("max_cost_per_dy: 5", 'write "max_cost_per_day"'),
        ("max_cost_per_day: five", "write US dollars above 0, such as 5 or 2.50; or write none"),
        ("max_runs_per_day: 5", 'write "max_wakes_per_day"'),
        ("retries: 3", 'write "retry"'),
        ("retry: true", "write a whole number"),
        ("hours: 8", "write a window such as"),
        ("hours: office", "write a window such as"),
        ("group: [x]", "write some text"),
        ("items: [a]", "write a whole number"),
        ("calendar: [work]", "write a country's code"),
        ("calendar: CN", "write `days: workdays` in hours, or remove it"),
        ("late: 3h", "late works only with cron; add that, or remove it"),
        ("command: go", 'write "run"'),
        ("owner: me", 'remove it, or name it "x-owner"'),
        ("icon: star", 'name it "x-icon"'),
        ("project: me", 'put it under "config"'),
        ("files: [a]", 'indent it under "when"'),
        ("config: {rant: 600}", 'put it under "when"'),
        ("when: {feishu: 2d}", "would miss messages; write at most 86400"),
        ("schedule: [{from: 1:00, to: 2:00, interval: 60, timezone: UTC}]", 'as "name" is'),
        ("schedule: [{from: 1:00, to: 2:00, interval: 60, why: busy}]", 'name it "x-why"'),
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


@pytest.mark.parametrize(
    "line",
    [
        *("env: {A: b}", "env_file: f", "stdin: f", "items: 3", "on_success: x", "retry: 3"),
        *("cron: '@daily'", "group: g", "max_cost_per_day: 5", "max_cost_per_dy: 5", "timeout: 9"),
    ],
)
def test_a_field_that_cannot_work_for_emrgd_is_refused(rig, cli, line):
    (error,) = checked(rig, cli, line, run="\n  type: t")["errors"]
    assert all(words in error for words in (line.split(":")[0], "only with run", "remove it"))
    assert (rig.tick().status, rig.starts("other")) == (2, [0])


@pytest.mark.parametrize(
    ("line", "is_refused"),
    [
        *(
            (line, False)
            for line in ("owner: me", "icon: a", "date: b", "config: {feishu: {a: b}}")
        ),
        *((line, True) for line in ("confrim: DONE", "huors: []", "hours: office", "feishu: 60")),
    ],
)
def test_a_task_of_emrgds_keeps_its_unknown_keys_but_no_slip(line, is_refused):
    assert bool(parse(f"- name: a\n  type: t\n  {line}")[0].errors) is is_refused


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
    assert (one.errors, one.task) == ((), other.task)
    assert one.task != bare.task


@pytest.mark.parametrize(
    ("fields", "change"),
    [
        *(("run: x", change) for change in ("max_cost_per_day=plenty", "hours=8", "owner=me")),
        ("type: t", "max_cost_per_day=5"),
    ],
)
def test_set_refuses_what_would_not_work(rig, cli, fields, change):
    rig.task(fields)
    before = rig.file.read_bytes()
    said = cli("set", "inbox", change)
    assert (said.status, change.split("=")[0] in said.err) == (2, True)
    assert rig.file.read_bytes() == before


@pytest.mark.parametrize(
    ("fields", "starts"),
    [("items: 10", 0), ("items: true, interval: 12h", 2), ("items: false", 48)],
)
def test_a_task_with_when_and_items_has_no_cadence_unless_it_says_so(rig, fields, starts):
    rig.task(f"run: x, when: {{feishu: 1h}}, {fields}")
    rig.keep_in_memory()
    rig.pass_time(86000)
    assert len(rig.starts()) == starts


def test_set_takes_a_budget_as_people_write_it(rig, cli):
    rig.task("run: x, max_cost_per_day: 2")
    cli("set", "inbox", "max_cost_per_day=$5")
    assert rig.records()[0].task.max_cost_per_day == 5


@pytest.mark.parametrize(
    ("more", "warnings"), [("", 1), ("items: 1", 0), ("interval: never", 0), ("cron: '@daily'", 0)]
)
def test_check_says_that_a_woken_task_with_no_interval_also_runs_by_itself(
    rig, cli, more, warnings
):
    rig.task(f"run: x, when: {{rant: 60}}, {more}")
    assert cli("check").out.count("also runs every 30 minutes") == warnings
