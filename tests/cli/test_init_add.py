"""`init EXAMPLE --add` and `init emrg`, which add to a file and keep every other byte."""

import json
import os
from pathlib import Path

import pytest
import yaml

from emrg_tick.__main__ import main
from emrg_tick.operations.init import EXAMPLES
from emrg_tick.tasks import edit
from tests.fakes.programs import snapshot

MINE = "- name: mine # 我的\n  run: x\n"
FRESH = "- name: emrg-task\n  type: evolution\n  config:\n    project: emrg\n  interval: 60\n"


@pytest.mark.parametrize("example", sorted(EXAMPLES.keys() - {"emrg"}))
def test_an_example_is_added_with_its_files_in_a_folder_of_their_own(rig, cli, example):
    rig.write(MINE)
    written = cli("init", example, "--add", "--json").json["written"]
    assert rig.file.read_text("utf-8").startswith(MINE)
    assert {Path(path).relative_to(rig.home).parts[0] for path in written} <= {
        example,
        "rants.jsonl",
    }
    assert cli("check", "--json").json["warnings"] == []
    for task in (record.task for record in rig.records()[1:]):
        watched = task.when["files"].options["path"] if "files" in task.when else ()
        scripts = [Path(task.cwd, word) for word in task.run or () if word.endswith(".py")]
        named = [task.cwd, task.stdin or ".", *map(os.path.dirname, watched), *scripts]
        assert all(map(os.path.exists, named))
    before = snapshot(rig.home)
    assert "Nothing was changed" in cli("init", example, "--add").words
    assert snapshot(rig.home) == before


def test_the_added_demo_runs(real, cli):
    real.write("- {name: mine, interval: never, run: x}")
    cli("init", "--add")
    real.rant(agent="helper")
    assert real.tick(0, "--wait").problems == []
    assert "completed" in (real.home / "rants.jsonl").read_text()


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"# only a comment",
        b"[]\n",
        b'[\n  {"name": "mine", "run": "x"}\n]\n',
        MINE.rstrip().encode(),
        MINE.replace("\n", "\r\n").encode("utf-8-sig"),
        MINE.encode("utf-16"),
        b"---\n  - name: mine\n    run: |+\n      x\n",
    ],
    ids=range(8),
)
def test_a_file_as_people_save_it_keeps_its_bytes_and_its_tasks(rig, cli, data):
    rig.file.write_bytes(data)
    before = [record.task for record in rig.records()]
    assert cli("init", "mail", "--add").status == 0
    *kept, added = (record.task for record in rig.records())
    assert (kept, added.when["mail"].options["host"]) == (before, "imap.example.com")
    rest = iter(rig.file.read_bytes())
    assert all(byte in rest for byte in data)


@pytest.fixture(params=["emrg", "feishu"])
def add(request, rig, cli):
    """Each of them adds a task named inbox."""
    rig.write(FRESH)
    (rig.home / "projects.yml").write_text("- name: emrg\n  path: /somewhere\n")
    return lambda: cli("init", request.param, "--add")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("- {name: a", "not valid YAML"),
        ("- {name: a, interval: 5}", "the least is 60"),
        ("- {name: Inbox, type: mine}", 'a task named "Inbox" already'),
        ("- {name: a}\n...\n", "remove any --- or ..."),
        ("- {name: a}", "is read-only"),
    ],
)
def test_a_file_that_cannot_be_added_to_is_left_as_it_was(rig, add, user, text, words):
    rig.write(text)
    rig.file.chmod(0o444 if "read-only" in words else 0o644)
    before = snapshot(user.parent)
    said = add()
    assert (said.status > 0, words in said.err, snapshot(user.parent)) == (True, True, before)


def test_a_file_that_changes_meanwhile_is_left_alone_and_the_rest_is_undone(rig, add, monkeypatch):
    def files():
        return {path: path.read_bytes() for path in rig.home.parent.rglob("*") if path.is_file()}

    def save(old, new, save=edit.save):
        rig.write(MINE)
        save(old, new)

    before = files()
    monkeypatch.setattr(edit, "save", save)
    assert "changed meanwhile" in add().err
    assert files() == before | {rig.file: rig.file.read_bytes()}
    assert rig.file.read_text("utf-8") == MINE


@pytest.mark.parametrize(
    ("folder", "register", "is_there"),
    [
        (".emrg", "projects.yml", True),
        (".emrg", "projects.yml", False),
        (".emrg/global", "agents.yml", True),
    ],
)
def test_init_emrg_sets_up_an_inbox_once(user, capsys, folder, register, is_there):
    (home := user / folder).mkdir(parents=True)
    (home / "tasks.yml").write_text(FRESH)
    if is_there:
        (home / register).write_text("- name: emrg\n  path: /somewhere\n")
    assert main(["init", "emrg"]) == 0
    assert ("emrg server restart" in capsys.readouterr().out) == (folder == ".emrg")
    assert (home / "tasks.yml").read_text("utf-8").startswith(FRESH)
    record = yaml.safe_load((home / "tasks.yml").read_bytes())[1]
    agent = yaml.safe_load((home / register).read_bytes())[is_there]
    assert record["config"] == {"agent": agent["name"], "project": agent["name"]}
    prompt = (home / "task-templates" / f"{record['type']}.md").read_text("utf-8")
    assert record["confirm"] in prompt and Path(agent["path"], "lark.py").exists()
    # The daemon takes a prompt for a Jinja template, and the prompt deals with no rant.
    assert [mark for mark in ("{{", "{%", "{#") if mark in prompt] == []
    assert list(record["when"]) == ["feishu"]
    main(["check", "--json"])
    assert json.loads(capsys.readouterr().out)["warnings"] == []

    main(["set", "inbox", "calendar=CN"])
    before = snapshot(user)
    assert (main(["init", "emrg"]), snapshot(user)) == (0, before)


def test_init_emrg_with_no_emrg_says_what_to_do(user, capsys):
    assert (main(["init", "emrg"]), list(user.iterdir())) == (2, [])
    assert "start its daemon once" in capsys.readouterr().err
