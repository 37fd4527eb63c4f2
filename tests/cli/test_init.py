"""`init`, from the installed command and an empty home."""

import json
from pathlib import Path

import pytest

from emrg_tick.operations.init import EXAMPLES
from tests.fakes import programs
from tests.fakes.programs import snapshot

EMRG_TASKS = "- {name: theirs, type: evolution}\n"


def emrg_tick(*words):
    return programs.run(programs.command(), *words)


def test_from_nothing_to_a_run_and_a_rehearsal(user):
    for words in (["init"], ["check"], ["--wait"], ["simulate"], ["why", "helper"]):
        done = emrg_tick(*words)
        assert (done.returncode, done.stderr) == (0, ""), words
    assert "0 warnings" in emrg_tick("check").stdout
    events = json.loads(emrg_tick("history", "--json").stdout)["events"]
    assert events[-1]["kind"] == "succeeded"
    assert sorted(path.name for path in user.iterdir() if path.is_dir()) == [".emrg-tick"]


@pytest.mark.parametrize("example", sorted(EXAMPLES.keys() - {"emrg"}))
def test_each_example_comes_with_all_that_it_names(rig, cli, example):
    assert cli("init", example).status == 0
    assert cli("check", "--json").json["warnings"] == []
    task = rig.records()[0].task
    assert not task.confirm or task.confirm in Path(task.stdin or rig.home / "prompt.md").read_text(
        "utf-8"
    )
    assert all(
        (rig.home / word).exists() for word in task.run or () if word.endswith((".json", ".py"))
    )
    said = cli("simulate", "--json")
    assert (said.status, len(said.json["runs"]) > 1) == (0, True)


def test_the_agent_can_be_chosen_and_an_old_name_says_what_it_is_now(rig, cli):
    assert "run `emrg-tick init feishu --agent codex`" in cli("init", "codex").err
    assert "has no agent to choose" in cli("init", "demo", "--agent", "codex").err
    assert (cli("init", "mail", "--agent", "gemini").status, list(rig.home.iterdir())) == (2, [])
    cli("init", "mail", "--agent", "codex")
    assert rig.records()[0].task.agent.use == "codex"


def test_nothing_is_overwritten(rig, cli):
    (rig.home / "prompt.md").write_text("mine")
    assert cli("init", "--json").json["kept"] == [str(rig.home / "prompt.md")]
    before = snapshot(rig.home)
    assert cli("init", "--json").json["written"] == []
    refused = cli("init", "feishu")
    assert (refused.status, "exists already" in refused.err) == (2, True)
    assert (snapshot(rig.home), (rig.home / "prompt.md").read_text()) == (before, "mine")


def test_a_dry_run_and_an_unknown_example_write_nothing(rig, cli):
    assert "Would write" in cli("init", "--dry-run").out
    assert "write one of demo, feishu" in cli("init", "../x").err
    assert list(rig.home.iterdir()) == []


def test_a_folder_that_cannot_be_made_is_named(rig):
    rig.file.touch()
    done = emrg_tick("init", "--home", rig.file / "below")
    assert (done.returncode, "cannot write in" in done.stderr) == (1, True)


@pytest.mark.parametrize("folder", [".emrg", ".emrg/global"])
def test_beside_emrg_its_files_and_its_default_stay(user, folder):
    (user / folder).mkdir(parents=True)
    (user / folder / "tasks.yml").write_text(EMRG_TASKS)
    before = snapshot(user / ".emrg")
    said = " ".join(emrg_tick("init").stdout.split())
    assert f"A command with no --home still uses {user / folder / 'tasks.yml'}" in said
    first = json.loads(emrg_tick("init", "--json").stdout)["next"][0]
    assert first.startswith("emrg-tick --dry-run --home ") and ".emrg-tick" in first
    assert json.loads(emrg_tick("check", "--json").stdout)["tasks"] == ["theirs"]
    assert "is EMRG's" in emrg_tick("init", "--home", user / ".emrg" / "mine").stderr
    assert snapshot(user / ".emrg") == before


def test_a_crontab_line_that_names_its_file_keeps_emrgs_rants(user):
    (user / ".emrg").mkdir()
    (user / ".emrg" / "rants.jsonl").write_text('{"agent": "a"}')
    (user / "mine.yml").write_text("- {name: a, when: {rant: 60}, run: x}")
    emrg_tick("init")
    assert "1 open rant" in emrg_tick("--dry-run", "--tasks", user / "mine.yml").stdout


def test_the_entry_names_the_home_so_a_later_emrg_does_not_take_it_over(user):
    emrg_tick("init")
    entry = json.loads(emrg_tick("install", "--print", "--json").stdout)
    (user / ".emrg").mkdir()
    (user / ".emrg" / "tasks.yml").write_text(EMRG_TASKS)
    assert entry["argv"][entry["argv"].index("--home") + 1] == str(user / ".emrg-tick")
    assert json.loads(emrg_tick("install", "--print", "--json").stdout)["id"] != entry["id"]
