"""The task file changes under the tick: half-written, shared, or with a task gone or renamed."""

import os
import shutil
import time
from types import SimpleNamespace

import pytest

from emrg_tick.tasks import document
from tests.fakes.programs import until
from tests.fakes.rig import Rig


def saving(rig, monkeypatch, *texts):
    """The file holds each of these in turn, a moment apart."""
    later = iter(texts)

    def write_the_next(seconds=0):
        if (text := next(later, None)) is not None:
            rig.file.write_text(text)

    write_the_next()
    monkeypatch.setattr(document, "time", SimpleNamespace(time=time.time, sleep=write_the_next))


def test_a_half_written_file_is_read_again_before_anything_starts(rig, monkeypatch):
    saving(rig, monkeypatch, "- name: inbox\n  run: sh", "- name: inbox\n  run: sh agent.sh")
    rig.tick()
    assert (rig.report.decisions[0].task.run, rig.starts()) == ("sh agent.sh", [0])


def test_nothing_starts_from_a_file_that_goes_on_changing(rig, monkeypatch):
    saving(rig, monkeypatch, *(f"- {{name: inbox, run: x{number}}}" for number in range(9)))
    assert ("still being written" in rig.tick().said, rig.starts()) == (True, [])


def test_an_edit_in_mid_tick_holds_for_the_starts_that_are_left(rig):
    tasks = "- {name: first, run: x}\n- {name: inbox, enabled: true, run: x}"
    rig.write(tasks)
    rig.scripted.script = lambda name, number: (
        rig.write(tasks.replace("true", "false")) or (1, None)
    )
    assert "the task file has just changed" in rig.tick()["inbox"]["reason"]
    assert (rig.tick(60)["inbox"]["action"], rig.starts()) == ("disabled", [])


@pytest.fixture
def waiting(rig):
    """A task with a trigger that waits for its floor."""
    rig.task("interval: 9000, when: {rant: 600}, run: x")
    rig.tick()
    rig.task("interval: 9000, when: {rant: 60}, max_wakes_per_day: 1, run: x")
    rig.rant()
    rig.minutes(2)
    assert rig.state().trigger
    return rig


def test_a_file_with_no_tasks_withdraws_nothing(waiting):
    waiting.write("")
    waiting.tick(60)
    assert waiting.state().trigger


def test_a_second_task_file_in_one_directory_is_a_problem_and_withdraws_nothing(waiting, cli):
    cli()
    (second := waiting.home / "second.yml").write_text("- {name: other, enabled: false, run: x}")
    said = cli("--tasks", second, "--state-dir", waiting.state_dir).err
    assert ("also the state directory of" in said, bool(waiting.state().trigger)) == (True, True)
    assert "second.yml" in cli().err
    waiting.now += 3600
    assert cli().err == ""


@pytest.mark.parametrize("move", [os.rename, shutil.copytree])
def test_a_folder_that_is_moved_or_copied_still_works(waiting, cli, tmp_path, move):
    cli()
    move(waiting.home, tmp_path / "moved")
    moved = Rig(tmp_path / "moved")
    result = moved.tick(180)
    assert (result.problems, moved.starts(), result["inbox"]["trigger"]) == ([], [], "queued")


@pytest.mark.parametrize("content", ['{"name": "app", "version": "1.0.0"}', '{"a": 1}', "// jsonc"])
def test_a_file_of_the_projects_that_has_a_tasks_name_is_not_touched(rig, content):
    rig.task("interval: 120, run: x", name="package")
    (theirs := rig.home / "package.json").write_text(content)
    results = rig.minutes(3, "--state-dir", str(rig.home))
    assert [result.problems for result in results] == [[]] * 3
    assert (theirs.read_text(), rig.starts("package")) == (content, [60, 180])


def hold_a_run(real):
    real.task("interval: 9000, when: {feishu: 60}, run: AGENT")
    (real.home / "hold").touch()
    real.tick()
    until(real.agent_runs)


def test_a_task_that_is_removed_while_it_runs_stays_in_status_until_it_ends(real, cli):
    def states():
        return {task["name"]: task["state"] for task in cli("status", "--json").json["tasks"]}

    hold_a_run(real)
    real.task("enabled: false, run: x", name="other")
    real.tick(60)
    assert states() == {"other": "disabled", "inbox": "running"}
    (real.home / "hold").unlink()
    real.settle()
    real.tick(60)
    assert (states(), real.state().latest.words) == ({"other": "disabled"}, "ok")


def test_a_task_is_not_renamed_while_it_runs(real, cli):
    hold_a_run(real)
    said = cli("set", "inbox", "name=desk")
    assert (said.status, "is running" in said.err, real.records()[0].name) == (2, True, "inbox")


def test_a_renamed_task_keeps_its_state_pause_log_and_history(real, cli):
    hold_a_run(real)
    (real.home / "hold").unlink()
    real.settle()
    cli("pause", "inbox", "--for", "2m")
    real.message("om_1")
    assert cli("set", "inbox", "name=desk").status == 0
    assert "working" in cli("logs", "desk").out
    assert real.tick(60)["desk"]["action"] == "paused"
    assert real.tick(60)["desk"]["causes"] == ["feishu"]
    kinds = [event["kind"] for event in cli("history", "desk", "--json").json["events"]]
    assert (kinds.count("started"), kinds.count("renamed")) == (2, 1)
    assert not [*real.state_dir.glob("*inbox*.json"), *real.state_dir.glob("*inbox.log")]


def test_a_rename_that_would_orphan_a_rant_is_refused_with_the_cure(waiting, cli):
    said = cli("set", "inbox", "name=desk")
    assert (said.status, "add config.agent=inbox" in said.err) == (2, True)
    assert cli("set", "inbox", "name=desk", "config.agent=inbox").status == 0
    assert waiting.state("desk").trigger


def test_a_rename_that_cannot_be_saved_moves_nothing(waiting, cli, monkeypatch):
    monkeypatch.setattr("emrg_tick.tasks.edit.still_holds", lambda path, data: False)
    assert cli("set", "inbox", "name=desk", "config.agent=inbox").status == 1
    assert (waiting.state().last_run is None, waiting.state("desk").last_run) == (False, None)
