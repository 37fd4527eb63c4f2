import pytest


def window(fields):
    return f"type: t, schedule: [{{{fields}, interval: 60}}]"


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ("interval: 60", "it has no type"),
        ('type: t, interval: "600"', "a number in quotes"),
        ("type: t, when: {rant: '600'}", "a number in quotes"),
        ('type: t, enabled: "false"', "takes any text as enabled"),
        ("type: t, disabled: true", "for the tick, write enabled: false"),
        ("type: t, timezone: UTC", "ignores timezone"),
        ("type: t, run: x", "move the task to a file of its own"),
        ("type: t, interval: 600, when: {rant: 600}", "never comes before the cadence of 600"),
        (window("from: '0:00', to: '24:00'") + ", when: {rant: 90}", "the cadence of 60"),
        (window("from: 09:00, to: 18:00"), 'reads as a number; write "18:00"'),
        (window("from: 09:00, to: 1080"), 'write "18:00"'),
        (window("from: '22:00', to: 02:00"), "over midnight"),
        (window("days: [mon], from: 01:00, to: 02:00"), "days as a list"),
        (window("days: monday, from: 01:00, to: 02:00"), "or in full"),
    ],
)
def test_check_warns_of_what_emrgd_would_refuse_or_read_differently(rig, cli, fields, words):
    (rig.home / "emrgd.token").touch()
    rig.task(fields)
    said = cli("check", "--json")
    (warning,) = said.json["warnings"]
    assert (said.status, rig.state_dir.exists()) == (0, False)
    assert warning.startswith('tasks.yml:1: task "inbox": ')
    assert words in warning


def test_only_a_newer_daemon_wakes_a_task_past_its_cap(rig, cli):
    rig.task("type: t, max_wakes_per_day: 3")
    assert cli("check", "--json").json["warnings"] == []
    (rig.home / "agents.yml").touch()
    assert "ignores max_wakes_per_day" in cli("check").out


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"- {name: no, type: t}", 'write "no"'),
        ("- {name: a, type: t}".encode("utf-16"), "only UTF-8"),
        ("- {name:\xa0a, type: t}".encode(), "no-break space"),
    ],
)
def test_check_warns_of_text_that_emrgd_would_misread(rig, cli, data, words):
    rig.file.write_bytes(data)
    assert words in cli("check").out


def test_check_warns_of_daemon_tasks_in_a_file_that_no_daemon_reads(rig, cli):
    other = rig.home / "other.yml"
    other.write_text("- {name: a, type: t}")
    assert "tasks without run are emrgd's" in cli("check", "--tasks", other).out


def test_a_standalone_file_is_not_held_to_the_daemons_rules(rig, cli):
    rig.task("timezone: UTC, run: x")
    assert cli("check").out == "1 valid task, 0 errors, 0 warnings.\n"


@pytest.mark.parametrize("text", ["- {name: a, interval: 1}", "- ["])
def test_check_exits_2_on_errors(rig, cli, text):
    rig.write(text)
    said = cli("check")
    assert (said.status, said.out.startswith("error: tasks.yml:")) == (2, True)


def warnings_of(rig, cli, text):
    rig.write(f"- name: inbox\n{text}")
    return cli("check", "--json").json["warnings"]


@pytest.mark.parametrize(
    ("run", "line", "words"),
    [
        ("\n    - agent\n    - 请 close every ticket except #41", 4, 'takes "#41" for a comment'),
        (" agent -p close #41", 2, "for a comment"),
        (" [agent, -p, Tidy up, but send nothing]", 2, '"Tidy up" and "but send nothing"'),
        (" [agent, --tools, Read,Write]", 2, '"Read" and "Write"'),
        (" [agent -p hello]", 2, "one program's name"),
        (" ! grep -q x file", 2, 'drops the "!"'),
        (' "C:\\temp\\agent.exe"', 2, "an escape"),
    ],
)
def test_check_warns_where_yaml_reads_run_otherwise_than_its_writer(rig, cli, run, line, words):
    (warning,) = warnings_of(rig, cli, f"  run:{run}")
    assert (warning.startswith(f"tasks.yml:{line}: "), words in warning) == (True, True)


@pytest.mark.parametrize(
    "run",
    [
        "[agent, -p, 'Tidy up, but not #41', now]  # nightly",
        "agent -p go  # nightly",
        "[agent, -p, Tidy up, --model, big]",
        "[git,pull,origin,main]",
        "[/opt/my tools/agent]",
        '"echo a\\nb"',
    ],
)
def test_check_is_silent_about_a_run_that_means_what_it_says(rig, cli, run):
    assert warnings_of(rig, cli, f"  run: {run}") == []


def test_the_dry_run_shows_the_argv(rig, cli):
    rig.task("run: [agent, Tidy up, but send nothing]")
    assert '["agent", "Tidy up", "but send nothing"]' in cli("--dry-run").words
