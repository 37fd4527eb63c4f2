"""What holds for every condition that has items. `test_crashes.py` has the crash at each step."""

import json
import os
import sys

import pytest

from emrg_tick.conditions import CONDITIONS
from emrg_tick.model.reading import handle_of
from tests.fakes import troubled
from tests.fakes.sources import SECRET, SOURCES, TEXT

SHOW_ITEMS = "import os, shutil; shutil.copy(os.environ['EMRG_TICK_ITEMS'], 'items.json')"


@pytest.fixture(params=SOURCES)
def source(request, rig, open_source):
    source = open_source(request.param)
    rig.task(f"interval: never, when: {{{source.when()}}}, run: x")
    return source


def taken(rig, source, name="inbox"):
    """The handles that each run took on."""
    runs = rig.scripted.runs.get(name, [])
    return [sorted(map(handle_of, run.items.get(source.name, ()))) for run in runs]


def verdict(result, source):
    return result["inbox"]["conditions"][source.name]["verdict"]


def test_every_condition_with_items_is_here():
    assert set(SOURCES) == {name for name, one in CONDITIONS.items() if not one.traits.is_level}


def test_the_first_check_warms_up_or_wakes_for_what_is_there(rig, source):
    handle = source.add()
    assert [result.problems for result in rig.minutes(3)] == [[]] * 3
    assert taken(rig, source) == ([] if source.warms_up else [[handle]])


def test_each_item_wakes_once(rig, source):
    rig.tick()
    first = sorted([source.add(), source.add()])
    rig.minutes(3)
    second = source.add()
    assert verdict(rig.minutes(3)[-1], source) == "absent"
    assert (taken(rig, source), rig.starts()) == ([first, [second]], [60, 240])


def test_an_item_found_during_a_run_wakes_it_afterwards_even_if_checks_then_fail(rig, source):
    rig.scripted.script = lambda name, number: (150, None)
    rig.tick()
    first = source.add()
    rig.tick(60)
    second = source.add()
    rig.tick(60)
    source.fail()
    rig.minutes(5)
    assert (taken(rig, source), rig.starts()) == ([[first], [second]], [60, 240])


def test_a_failed_run_gives_its_item_back_even_if_the_source_no_longer_has_it(rig, source):
    rig.scripted.script = lambda name, number: (30, None if number else "exit status 1")
    rig.tick()
    handle = source.add()
    rig.tick(60)
    source.remove(handle)
    rig.minutes(5)
    # A file that has gone cannot be worked on.
    assert taken(rig, source) == [[handle]] * (1 if source.name == "files" else 2)


@pytest.mark.parametrize("is_a_check_due", [True, False])
def test_an_item_that_is_dealt_with_elsewhere_wakes_nothing(rig, source, is_a_check_due):
    rig.task(f"interval: 1d, when: {{{source.when(every=300)}}}, run: x")
    rig.scripted.script = lambda name, number: (590 if is_a_check_due else 330, None)
    rig.tick()
    handle = source.add()
    assert verdict(rig.tick(300), source) == "holds"
    source.remove(handle)
    rig.minutes(6)
    assert taken(rig, source) == ([[]] if source.lists_waiting else [[], [handle]])


def test_a_failure_is_unknown_and_loses_nothing(rig, source):
    rig.tick()
    handle = source.add()
    source.fail()
    result = rig.tick(60)
    assert (verdict(result, source), result.status, rig.starts()) == ("unknown", 0, [])
    assert f"{source.name} is unknown since 00:01" in result.said
    source.fail(False)
    assert (rig.tick(60).problems, taken(rig, source)) == ([], [[handle]])


def test_a_hung_source_delays_no_other_source_or_task(rig, source, open_source):
    other = open_source("telegram" if source.name == "files" else "files")
    rig.write(f"""
        - {{name: inbox, interval: never, when: {{{source.when()}}}, run: x}}
        - {{name: other, interval: never, when: {{{other.when()}}}, run: x}}
        - {{name: plain, run: x}}
    """)
    other.add()
    rig.install_lark()
    troubled.hold_until_started(rig, source.name, "other")
    assert verdict(rig.tick(), source) == "absent"
    assert (rig.starts("other"), rig.starts("plain")) == ([0], [0])


def test_a_source_that_never_answers_is_unknown(rig, source):
    if hasattr(source.server, "answering"):
        source.hang()
    else:
        troubled.trouble(rig, source.name, troubled.spin)
    assert "timed out" in rig.tick(0, "--check-timeout", "0.3").said


def test_tasks_with_the_same_options_share_a_read(rig, source, monkeypatch):
    fields = f"interval: never, when: {{{source.when()}}}, run: x"
    rig.write("".join(f"- {{name: {name}, {fields}}}\n" for name in "ab"))
    condition, reads = type(CONDITIONS[source.name]), []
    read = condition.read
    monkeypatch.setattr(condition, "read", lambda *given: reads.append(1) or read(*given))
    rig.tick()
    handle = source.add()
    rig.tick(60)
    assert (len(reads), taken(rig, source, "a"), taken(rig, source, "b")) == (
        2,
        [[handle]],
        [[handle]],
    )


def test_the_run_is_given_handles_and_nothing_shows_a_text_or_a_secret(real, source, cli):
    run = json.dumps([sys.executable, "-c", SHOW_ITEMS])
    real.task(f"interval: never, when: {{{source.when()}}}, items: true, run: {run}")
    real.install_lark()
    said = [cli()]
    handle = source.add()
    real.now += 60
    said.append(cli("why", "inbox"))
    assert "1 new (" in said[-1].words and f"({source.name})" in said[-1].words
    said.append(cli("--verbose", "--wait"))
    assert json.loads((real.home / "items.json").read_bytes()) == {source.name: [handle]}
    assert os.name == "nt" or (real.home / "items.json").stat().st_mode & 0o077 == 0
    views = ["history", "status", "doctor", "check", "why inbox", "why inbox --at now"]
    said += [cli(*view.split(), *form) for view in views for form in ([], ["--json"])]
    source.fail()
    real.now += 60
    said += [cli("--verbose"), cli("doctor"), cli("history")]
    state = [path.read_text("utf-8") for path in real.state_dir.iterdir() if path.stat().st_size]
    everything = " ".join([*state, *(one.words for one in said)])
    assert (TEXT in everything, SECRET[5:] in everything) == (False, False)
    assert not list(real.state_dir.glob("*.items.json"))


def test_doctor_tries_it(rig, source, cli):
    rig.install_lark()

    def result():
        checks = cli("doctor", "--json").json["checks"]
        (own,) = (one for one in checks if one["link"].startswith(CONDITIONS[source.name].link))
        return own["result"]

    assert result() == "ok"
    source.fail()
    assert result() == "broken"


def test_it_works_from_the_installed_command(real, source):
    real.task(f"interval: never, when: {{{source.when()}}}, run: AGENT")
    real.install_lark()
    assert real.installed().stderr == ""
    source.add()
    real.now += 60
    assert f"inbox: started ({source.name})" in real.installed("--wait").stdout
