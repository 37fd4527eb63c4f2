"""Reading lengths of time, `cron`, `hours`, `calendar` and the limits."""

import pytest

from tests.fakes.rig import parse


def record(line, run="x"):
    (found,) = parse(f"- name: inbox\n  {line}\n" + (f"  run: {run}\n" if run else ""))
    return found


def test_with_run_any_length_of_time_may_have_units():
    task = record(
        "interval: 1h30m\n  timeout: 90s\n  when: {rant: 5m}\n  cron: '@Daily'\n  late: 1d\n"
        "  schedule: [{from: '1:00', to: '2:00', interval: 4H}]"
    ).task
    found = task.interval, task.timeout, task.when["rant"].seconds, task.late
    assert (*found, task.schedule[0].interval, task.cron) == (
        5400,
        90,
        300,
        86400,
        14400,
        ("0 0 * * *",),
    )


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("interval: 30s", "the least is 60 seconds"),
        ("interval: 5 minutes", "or a time such as 90s, 5m, 4h or 1d"),
        ("interval: 1.5h", "or a time such as"),
        ("timeout: 99999d", "the most is"),
        ("late: soon", "or a time such as"),
        ("cron: '0 9 * *'", "write five fields in quotes"),
        ("cron: '0 0 9 * * *'", "write five fields in quotes"),
        ("cron: '@reboot'", "one of @hourly to @yearly"),
        ("cron: '0 25 * * *'", "its hour is wrong; write 0 to 23"),
        ("cron: '0 9 * * SAT-SUN'", "SAT-SUN is 6-7"),
        ("cron: '0 9 30 2 *'", "its day-of-month is wrong"),
        ("cron: '0 9 */31 2 1#5'", "no day ever matches it"),
        ("cron: ['@daily', [x]]", "write five fields"),
        ("cron: []", "write from 1 to 100 expressions"),
        ("calendar: China", "write a country's code such as CN"),
        ("calendar: XX", "write a country's code"),
        ("calendar: US-ZZ", "such as US-CA"),
        ("calendar: {contry: CN}", "write country, days_off, workdays"),
        ("calendar: {days_off: [2026-02-30]}", "write a date such as"),
        ("calendar: {days_off: 2026-01-02, workdays: 2026-1-2}", "keep one"),
        ("hours: []", "write a window"),
        ("hours: [9, 17]", "write a mapping such as"),
        ("hours: [{from: '09:00'}]", "hours.0.to is missing"),
        ("hours: [{days: weekdays}]", "workdays"),
        ("hours: [{days: mon, interval: 60}]", "write days, from or to"),
        ("retry: -1", "the least is 0"),
        ("retry: 1.5", "write a whole number"),
        ("max_cost_per_day: 0", "write US dollars above 0"),
        ("max_cost_per_day: -5", "write US dollars above 0"),
        ("max_cost_per_day: .nan", "write US dollars above 0"),
        ("group: ' '", "write some text"),
    ],
)
def test_a_wrong_value_is_refused_with_its_line_and_what_to_write(line, advice):
    error = record(line).errors[0].text
    assert error.startswith('tasks.yml:2: task "inbox": ') and advice in error


@pytest.mark.parametrize(
    "line",
    [
        "interval: 5m",
        "interval: never",
        "when: {rant: 10m}",
        "schedule: [{days: workdays, from: '1:00', to: '2:00', interval: 60}]",
    ],
)
def test_a_daemons_task_keeps_to_what_daemons_read(line):
    assert "emrgd reads this record too" in record(line, run=None).errors[0].text


@pytest.mark.parametrize(
    ("second", "overlaps"),
    [
        ("holidays, from: '9:00', to: '18:00'", False),
        ("sat, from: '9:00', to: '18:00'", True),
        ("holidays, from: '20:00', to: '10:00'", True),
    ],
)
def test_windows_overlap_if_any_calendar_could_make_them(second, overlaps):
    first = "{days: workdays, from: '9:00', to: '18:00', interval: 60}"
    found = record(f"calendar: CN\n  schedule: [{first}, {{days: {second}, interval: 60}}]")
    assert bool(found.errors) is overlaps


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        (
            "cron: '0 3 * * *', hours: [{from: '9:00', to: '18:00'}]",
            "every slot of cron is outside",
        ),
    ],
)
def test_check_warns_of_what_cannot_do_what_was_meant(rig, cli, fields, words):
    rig.task(f"{fields}, run: x")
    (warning,) = cli("check", "--json").json["warnings"]
    assert words in warning


def test_set_writes_each_of_them(rig, cli):
    rig.task("run: x")
    changes = [
        "cron=*/5 * * * *",
        "late=3h",
        "calendar=NO",
        "group=7",
        "max_cost_per_day=2.50",
        "retry=2",
    ]
    assert cli("set", "inbox", "interval=never", "hours=[{days: workdays}]", *changes).status == 0
    (found,) = rig.records()
    task = found.task
    assert (found.errors, task.cron, task.calendar.country.code) == ((), ("*/5 * * * *",), "NO")
    assert (task.late, task.group, task.max_cost_per_day, task.retry) == (10800, "7", 2.5, 2)
