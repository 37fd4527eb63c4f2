import json
import os
import subprocess

import pytest

from tests.fakes import troubled
from tests.fakes.programs import posix_only

OPEN = '{"agent":"inbox","status":"pending","message":"请看一下 表\\\\"}\n'
DONE = OPEN.replace("pending", "completed")


def check(rig, data, config="{}", *options):
    rig.task(f"config: {config}, when: {{rant: 60}}, run: x")
    if data is not None:
        (rig.home / "rants.jsonl").write_bytes(data.encode() if isinstance(data, str) else data)
    answer = rig.tick(60, *options)["inbox"]["conditions"]["rant"]
    return f"{answer['verdict']}: {answer['reason']}"


@pytest.mark.parametrize(
    ("row", "holds"),
    [
        ({"agent": "inbox", "status": "in_progress"}, True),
        ({"agent": "inbox", "status": "something new"}, True),
        ({"agent": "inbox"}, True),
        ({"project": "inbox", "status": "pending"}, True),
        (["2026-08-17", "inbox", "pending", None, None, "text"], True),
        (["2026-08-17", "inbox", "completed", None, "2026-08-18", "text"], False),
        ({"agent": "inbox", "status": "completed"}, False),
        ({"agent": "other", "project": "inbox", "status": "pending"}, False),
        ({"agent": "Inbox", "status": "pending"}, False),
        ({"status": "pending"}, False),
    ],
)
def test_a_row_that_is_the_agents_and_not_completed_holds(rig, row, holds):
    assert check(rig, json.dumps(row)).startswith("holds" if holds else "absent")


@pytest.mark.parametrize(
    "config", ["{agent: a, project: b}", "{project: a}", "{agent: , project: a}"]
)
def test_the_agent_comes_from_the_config(rig, config):
    assert check(rig, OPEN.replace("inbox", "a"), config) == "holds: 1 open rant for a"


@pytest.mark.parametrize("data", [None, "", "\n \n"])
def test_no_file_or_an_empty_one_is_absent(rig, data):
    assert check(rig, data).startswith("absent")


@pytest.mark.parametrize("data", [OPEN[:20], "7\n", b"\xff\x00\xfe" * 9, '[{"agent":1},{},{}]'])
def test_content_with_no_readable_row_is_unknown(rig, data):
    assert check(rig, data).startswith("unknown")


def test_bad_lines_are_skipped_and_counted(rig):
    expected = "holds: 1 open rant for inbox; 2 bad lines skipped (line 1 is not a rant in JSON)"
    assert check(rig, "oops\n" + OPEN + OPEN[:20]) == expected


def test_full_width_punctuation_is_named_with_its_line(rig):
    assert 'line 2 has the full-width "："' in check(rig, DONE + OPEN.replace(":", "："))


ROWS = DONE + OPEN + OPEN


@pytest.mark.parametrize(
    "data",
    [
        *(ROWS.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "gbk")),
        ROWS.replace("请看一下 表", "café").encode("cp1252"),
        ROWS.replace("\n", "\r\n"),
        ROWS.replace("\n", "\r"),
        ROWS.replace("\n", ",\n"),
        ROWS.replace(",", ",\xa0"),
        ROWS.replace(" ", "\t"),
        ROWS.replace(" ", "\u2028"),
        DONE + "\ufeff" + OPEN + "\n" + OPEN.rstrip(),
    ],
    ids=range(13),
)
def test_the_file_reads_the_same_however_it_was_saved(rig, data):
    assert check(rig, data) == "holds: 2 open rants for inbox"


def test_a_folder_in_its_place_is_unknown(rig):
    (rig.home / "rants.jsonl").mkdir()
    assert "a folder, not a file" in check(rig, None)


@posix_only
def test_a_fifo_in_its_place_is_unknown(rig):
    os.mkfifo(rig.home / "rants.jsonl")
    assert "a pipe or device, not a file" in check(rig, None)


def test_a_file_past_the_limit_is_refused_unread(rig):
    with open(rig.home / "rants.jsonl", "wb") as file:
        file.truncate(256 * 2**20 + 1)
    assert "larger than 256 MB" in check(rig, None)


def test_an_endless_line_is_skipped_whole(rig):
    assert "1 open rant for inbox; 1 bad line" in check(rig, "x" * 2**25 + "\n" + OPEN)


def test_a_read_that_hangs_is_unknown_and_the_cadence_run_starts(rig):
    troubled.trouble(rig, "rant", troubled.spin)
    assert "timed out" in check(rig, OPEN, "{}", "--check-timeout", "0.1")
    assert rig.starts() == [60]


def problems(rig):
    return " ".join(problem.text for problem in rig.report.problems)


@pytest.mark.parametrize("glue", ["", " ", ","])
def test_a_row_that_is_glued_to_the_last_is_read(rig, glue):
    assert check(rig, DONE.rstrip() + glue + OPEN) == "holds: 1 open rant for inbox"


@pytest.mark.parametrize(
    "line", ['{"agent": "inbox",}', DONE.rstrip() + OPEN[:20], "x" * (2**24 + 2**17)], ids=range(3)
)
def test_a_line_that_stays_unreadable_is_a_problem_by_its_number(rig, line):
    check(rig, DONE + line + "\n")
    assert problems(rig) == ""
    check(rig, None)
    assert "1 bad line skipped (line 2 " in problems(rig)
    check(rig, DONE)
    assert problems(rig) == ""


@pytest.mark.parametrize(
    ("agent", "is_close"),
    [("Inbox", True), ("acme/inbox", True), ("inbx", True), ("inboxes", False), ("web", False)],
)
def test_an_open_rant_that_no_task_reads_is_a_problem_if_its_agent_is_close(rig, agent, is_close):
    rig.write("- {name: inbox, when: {rant: 60}, run: x}\n- {name: inboxes, run: x}")
    rig.rant(agent=agent)
    result = rig.tick()
    assert result["inbox"]["conditions"]["rant"]["verdict"] == "absent"
    assert (f'open rant for "{agent}", which no task reads' in result.said) == is_close


def test_a_file_that_has_just_gone_is_unknown_once(rig):
    check(rig, OPEN)
    (rig.home / "rants.jsonl").unlink()
    assert [check(rig, None).partition(":")[0] for _ in range(2)] == ["unknown", "absent"]


@posix_only
def test_a_link_whose_target_has_gone_stays_unknown(rig):
    (rig.home / "rants.jsonl").symlink_to("unmounted/rants.jsonl")
    assert ["target has gone" in check(rig, None) for _ in range(2)] == [True, True]


def test_an_agents_name_in_a_code_page_is_matched_or_is_a_problem(rig):
    row = '{"agent": "Müller", "status": "pending"}'
    assert check(rig, row.encode("cp1252"), "{agent: Müller}").startswith("holds")
    check(rig, row.encode("cp850"), "{agent: Müller}")
    assert "unknown encoding" in problems(rig)


@pytest.mark.parametrize(
    "agent", ["ｉｎｂｏｘ", "ＩＮＢＯＸ", "acme／ｉｎｂｏｘ", "𝐢𝐧𝐛𝐨𝐱", "ⓘⓝⓑⓞⓧ"]
)
def test_an_agent_in_letters_of_another_form_is_a_near_miss(rig, agent):
    rig.task("interval: never, when: {rant: 60}, run: x")
    rig.rant(agent=agent)
    assert 'if it is meant for this one, write "inbox"' in rig.tick().said


EVOLUTION = "type: evolution, config: {project: site}"


def verdict_for(rig, agent, fields, origin=None):
    """The daemon knows the project "site", whose folder is a clone if it has an origin."""
    folder = rig.home / "site"
    (rig.home / "projects.yml").write_text(json.dumps([{"name": "site", "path": str(folder)}]))
    if origin:
        subprocess.run(["git", "init", "-q", folder], check=True)
        subprocess.run(["git", "-C", folder, "remote", "add", "origin", origin], check=True)
    rig.task(f"{fields}, when: {{rant: 60}}")
    rig.rant(agent=agent)
    return rig.tick()["inbox"]["conditions"]["rant"]["verdict"]


@pytest.mark.parametrize(
    ("agent", "fields", "origin", "verdict"),
    [
        ("acme/web", EVOLUTION, "git@github.com:acme/web.git", "holds"),
        ("acme/web", EVOLUTION, "https://github.com/acme/web", "holds"),
        ("acme/web", EVOLUTION, "https://example.com/acme/web", "absent"),
        ("other/site", EVOLUTION, "https://github.com/acme/site", "absent"),
        ("argszero/emrg", EVOLUTION, "https://github.com/acme/web", "absent"),
        ("argszero/emrg", "type: evolution, config: {project: emrg}", None, "holds"),
        ("a/b", "type: evolution, config: {project: site, owner: a, repo: b}", "x@y:c/d", "holds"),
        ("acme/web", "type: open-source, config: {project: site}", "x@y:acme/web", "absent"),
        ("acme/web", f"{EVOLUTION}, run: x", "x@y:acme/web", "absent"),
    ],
)
def test_a_rant_for_a_repository_wakes_only_a_task_whose_prompt_reads_it(
    rig, agent, fields, origin, verdict
):
    assert verdict_for(rig, agent, fields, origin) == verdict


def test_a_newer_daemon_takes_no_rant_for_a_repository(rig):
    (rig.home / "agents.yml").touch()
    assert verdict_for(rig, "acme/web", EVOLUTION, "x@y:acme/web") == "absent"


def test_without_git_no_other_project_is_woken_for_emrgs_repository(rig, monkeypatch):
    (rig.home / "site").mkdir()
    monkeypatch.setenv("PATH", str(rig.home))
    assert verdict_for(rig, "argszero/emrg", EVOLUTION) == "absent"


def test_a_rant_for_a_repository_triggers_the_daemon_with_no_warning(rig, start_daemon):
    (daemon := start_daemon()).add("inbox", 1800)
    verdict_for(rig, "acme/site", EVOLUTION, "git@github.com:acme/site.git")
    assert (rig.minutes(2)[-1].problems, daemon.triggers[:1]) == ([], ["inbox"])


@pytest.mark.parametrize(("folder", "result"), [(".", "ok"), ("elsewhere", "warning")])
def test_doctor_doubts_a_missing_file_only_if_the_home_may_be_wrong(rig, cli, folder, result):
    (tasks := rig.home / folder / "tasks.yml").parent.mkdir(exist_ok=True)
    tasks.write_text("- {name: inbox, when: {rant: 60}, run: x}")
    checks = cli("doctor", "--json", "--tasks", str(tasks)).json["checks"]
    assert [one["result"] for one in checks if one["link"] == "rants"] == [result]
