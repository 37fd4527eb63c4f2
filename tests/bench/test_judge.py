"""The month's judge notices each thing that it is there to notice."""

import pytest

from tests.bench.month.judge import REPEAT, Logs, judge
from tests.bench.month.script import DAY, START, STRANGER, Arrival, Month, Period

AT = START + 600
LOGIN = Period(START + DAY, START + DAY + 600)
ARRIVALS = [
    Arrival(AT, "bot", 1),
    Arrival(AT, "bot", 2),
    Arrival(AT, "files"),
    Arrival(AT, "files", is_bad=True),
    Arrival(AT, "bot", STRANGER),
]
MONTH = Month(0, True, ARRIVALS, {"login": [LOGIN]})
FAULTS = "unanswered sent_twice leaks bad_untold good_set_aside needless_alerts untold"


def call(task, done, shown=()):
    return {"at": AT, "task": task, "done": done, "shown": shown}


def set_aside(number, at=AT, word="problem"):
    return at, f'emrg-tick {word}: task "files": the file /scans/{number}.pdf is set aside after'


CALLS = [call("bot", [0], [0]), call("bot", [1], [1]), call("files", [2])]
SENT = [(AT, "bot", 1, "#0"), (AT, "bot", 2, "#1")]
ALERTS = [set_aside(3), (LOGIN.start, "emrg-tick problem: a refused login holds up bot")]
HELD = AT, 'emrg-tick problem: task "bot": its answer of 07:10 to Ann is held: why, --send 1f'
GOOD = Logs(CALLS, SENT, ALERTS, [])


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({}, None),
        ({"sent": SENT[:1]}, "unanswered"),
        ({"sent": SENT[:1], "alerts": [*ALERTS, HELD]}, None),
        ({"sent": [], "alerts": [*ALERTS, HELD]}, "unanswered"),
        ({"sent": SENT * 2}, "sent_twice"),
        ({"sent": [*SENT, (AT, "bot", 1, f"{REPEAT}\n#0")]}, None),
        ({"sent": [SENT[0], (AT, "bot", 1, "#1")]}, "leaks"),
        ({"calls": [*CALLS, call("bot", [], [0, 1])]}, "leaks"),
        ({"calls": [*CALLS, call("bot", [], [4])]}, "leaks"),
        ({"alerts": ALERTS[1:]}, "bad_untold"),
        ({"alerts": [*ALERTS, set_aside(3, word="cleared")]}, "bad_untold"),
        ({"alerts": [*ALERTS, set_aside(2)]}, "good_set_aside"),
        ({"alerts": [*ALERTS, (AT, 'problem: task "bot": its run failed')]}, "needless_alerts"),
        ({"alerts": [*ALERTS, set_aside(3, AT + 60), set_aside(3, AT + 120)]}, "needless_alerts"),
        ({"alerts": [*ALERTS, set_aside(3, AT + DAY), set_aside(3, AT + 2 * DAY)]}, None),
        ({"alerts": [*ALERTS, (LOGIN.start + 60, ALERTS[1][1])]}, "needless_alerts"),
        ({"alerts": ALERTS[:1]}, "untold"),
    ],
)
def test_it_finds_the_one_fault_in_the_logs(change, fault):
    verdict = judge(MONTH, GOOD._replace(**change))
    assert [name for name in FAULTS.split() if getattr(verdict, name)] == [fault] * bool(fault)


def test_it_finds_an_item_and_a_job_that_no_run_has_done():
    undone = set(judge(MONTH, GOOD).undone)
    other_calls = [*CALLS[:2], call("standup", []) | {"at": START + 7200}]
    changed = undone ^ set(judge(MONTH, GOOD._replace(calls=other_calls)).undone)
    assert changed == {2, ("standup", START + 7200, START + 7200 + DAY)}


@pytest.mark.parametrize(("hours", "is_untold"), [(1, False), (3, True)])
def test_an_outage_needs_an_alert_if_work_has_waited_for_it(hours, is_untold):
    month = MONTH._replace(refusals={"outage": [Period(START, START + hours * 3600)]})
    assert bool(judge(month, GOOD._replace(alerts=[])).untold) == is_untold


def test_a_wait_counts_from_the_morning_and_from_the_end_of_a_refusal():
    assert MONTH.first_chance(START + DAY - 3600) == LOGIN.end
