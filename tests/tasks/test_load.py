import json

import pytest
import yaml

from emrg_tick.conditions import CONDITIONS
from emrg_tick.model.problems import ConfigError
from emrg_tick.tasks import document, load
from tests.fakes.rig import parse


def errors(text):
    return [problem.text for record in parse(text) for problem in record.errors]


def window(fields):
    return f"schedule: [{{{fields}, interval: 60}}]"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (
            "when: {email: 300}",
            f"when.email is not a condition; known: {', '.join(sorted(CONDITIONS))}",
        ),
        ("when: {rant: 0}", "when.rant is 0; the least is 60 seconds"),
        ("when: {rant: -5}", "when.rant is -5; the least is 60 seconds"),
        ("when: {feishu: 59}", "when.feishu is 59; the least is 60 seconds"),
    ],
)
def test_a_bad_condition_is_refused_and_the_other_tasks_still_run(rig, line, message):
    rig.write(f"- name: bad\n  run: x\n  {line}\n- {{name: inbox, when: {{rant: 60}}, run: x}}")
    result = rig.tick()
    assert (result.status, result.problems) == (2, [f'tasks.yml:3: task "bad": {message}'])
    assert (result["bad"]["action"], rig.starts("bad"), rig.starts()) == ("invalid", [], [0])


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("when: {rant: true}", 'when.rant is "true"; write a whole number of seconds'),
        ("when: {rant: 300.5}", "write a whole number"),
        ("when: {rant: 5m}", "write 300"),
        ("when: {rant: }", "when.rant is empty"),
        ("when: {}", "when is an empty mapping"),
        ("when: [rant]", "when is a list"),
        ("when: {rant: 60, rant: 90}", '"rant" is given twice'),
        ("when: {rant：60}", 'the full-width "："'),
        ("rant: 600", 'indent it under "when"'),
        ("interval: 0600", "write 600"),
        ("interval: 1:30", "write a whole number"),
        ("interval: ６００", "full-width"),
        ("interval:", "interval is empty"),
        ("interval: 99999999999", "the most is"),
        (f"interval: {'9' * 5000}", "write a whole number"),
        ("enabled: maybe", "write true or false"),
        ("intervall: 600", 'write "interval"'),
        ("When: {rant: 60}", 'write "when"'),
        ("\u200bwhen: {rant: 60}", "U+200B"),
        ("max-wakes-per-day: 3", 'write "max_wakes_per_day"'),
        ("max_wakes_per_day: 0", "the least is 1"),
        ("timezone: Mars/Olympus", "IANA"),
        ("timezone: ../etc", "IANA"),
        ("timeout: 60", "works only with run"),
        ("run:", "run is empty"),
        ("run: []", "run is an empty list"),
        ("run: [echo, a: b]", "in quotes"),
        ('run: "a\\0b"', "NUL"),
        ("config: inbox", "write a mapping"),
        ("config: {agent: [a]}", "config.agent is a list"),
        ("config: {agnet: a}\n  when: {rant: 60}", 'write "agent"'),
        ("agent: a\n  when: {rant: 60}", 'put it under "config"'),
        ("config: {when: {rant: 60}}", '"when" is under "config"'),
        ("schedule: []", "schedule is an empty list"),
        ("schedule: [daily]", "write a mapping"),
        ("schedule: [{from: 09:00, to: 10:00}]", "schedule.0.interval is missing"),
        (window("from: 09:00, to: 09:00"), "equals from"),
        (window("from: 09:00, to: 24:01"), 'write a time from "00:00" to "24:00"'),
        (window("from: 9, to: 18"), "write a time"),
        (window("from: 09:00, to: 1200"), 'write "20:00" or "12:00"'),
        (window("days: weekdays, from: 09:00, to: 10:00"), "write days such as"),
        (window("days: [], from: 09:00, to: 10:00"), "write days such as"),
        (window("day: mon, from: 09:00, to: 10:00"), 'write "days"'),
        (
            window("days: sun, from: 22:00, to: 02:00, interval: 60}, {from: 1:00, to: 3:00"),
            "overlaps",
        ),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_an_error_names_the_line_the_task_and_what_to_write(line, words):
    first = errors(f"- name: inbox\n  {line}\n")[0]
    assert first.startswith('tasks.yml:2: task "inbox": ')
    assert words in first


@pytest.mark.parametrize(
    ("record", "words"),
    [
        ("{interval: 60}", "name is missing"),
        ("{name: ../x}", "letters, digits and hyphens"),
        ("{name: -x}", "letters, digits and hyphens"),
        (f"{{name: {'x' * 33}}}", "up to 32"),
        ("{name: FIRST}", "the task on line 1 has this name"),
        ("just words", "write fields"),
    ],
)
def test_a_record_needs_a_name_of_its_own(record, words):
    first, second = parse(f"- name: first\n- {record}")
    assert (first.task.name, second.task) == ("first", None)
    assert words in second.errors[0].text


def test_all_errors_are_reported_in_one_go():
    found = errors("- name: a\n  interval: 1\n  enabled: 2\n- name: b\n  when: 3")
    assert [text.split(":")[1] for text in found] == ["2", "3", "5"]


@pytest.mark.parametrize(
    ("fields", "attribute", "value"),
    [
        ("name: no", "name", "no"),
        ("name: 007", "name", "007"),
        ("name: a", "interval", 1800),
        ('name: a, interval: "300"', "interval", 300),
        ("name: a, interval: 1_800", "interval", 1800),
        ('name: a, enabled: "false"', "enabled", False),
        ("name: a, enabled: No", "enabled", False),
        ("name: a, when: null", "when", {}),
        ("name: a, run: [sleep, 010, no, 1.10]", "run", ("sleep", "010", "no", "1.10")),
        (
            "name: a, type: t, last_run: , owner: !!python/object:os.system x, [1]: 2",
            "emrg_agent",
            "a",
        ),
    ],
)
def test_values_mean_what_they_say(fields, attribute, value):
    assert getattr(parse(f"- {{{fields}}}")[0].task, attribute) == value


CLEAN = """\
# 收件箱
- name: inbox
  description: 回复消息
  interval: 14400
  schedule:
    - {days: mon-fri, from: 09:00, to: 18:00, interval: 3600}
    - {days: mon-fri, from: "18:00", to: "22:00", interval: 7200}
  when:
    feishu: 300
    rant: 600
"""
MERGED = """\
- name: inbox
  shared: &shared {interval: 60, when: {feishu: 300, rant: 600}}
  <<: [*shared]
  interval: 14400
  schedule:
    - &day {days: mon-fri, from: 09:00, to: 18:00, interval: 3600}
    - {<<: *day, from: 18:00, to: 22:00, interval: 7200}
"""
SAVED = {
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-32", "gbk")},
    "cp1252": CLEAN.replace("收件箱", "café").replace("回复消息", "“x”").encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "no-break spaces": CLEAN.replace(" ", "\xa0").encode(),
    "some no-break spaces": CLEAN.replace("    rant", "  \xa0\xa0rant").encode(),
    "tab after colon": CLEAN.replace("interval: ", "interval:\t").encode(),
    "document marks": f"---\n{CLEAN}...\n---\n".encode(),
    "emrg's editor": yaml.safe_dump(yaml.safe_load(CLEAN), allow_unicode=True).encode(),
    "json": json.dumps(yaml.safe_load(CLEAN), indent=2).encode(),
    "anchors": MERGED.encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_means_the_same_however_it_was_saved(rig, way):
    rig.file.write_bytes(SAVED[way])
    assert load.valid(rig.records()) == [parse(CLEAN)[0].task]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("word", ["请" + "x" * 5000, "é", "请 abc " * 20_000, "→😀"], ids=range(4))
def test_valid_unicode_is_never_taken_for_another_encoding(rig, encoding, word):
    rig.file.write_bytes(f"- name: a\n  run: [echo, {word}]\n".encode(encoding))
    assert rig.records()[0].task.run == ("echo", word.strip())


def test_a_guessed_encoding_is_not_trusted_with_a_command(rig):
    rig.file.write_bytes("- name: a\n  run: echo 你好\n".encode("gbk"))
    assert 'tasks.yml:2: task "a": run is in an unknown encoding' in rig.tick().said


BOMB = "- name: a\n  k0: &k0 [x, x, x]\n" + "".join(
    f"  k{n + 1}: &k{n + 1} [{', '.join([f'*k{n}'] * 9)}]\n" for n in range(12)
)
CHAIN = "- name: a\n  k0: &k0 [x]\n" + "".join(
    f"  k{n + 1}: &k{n + 1} [*k{n}]\n" for n in range(40)
)
UNREADABLE = {
    "tab": (CLEAN.replace("    rant", "\trant"), "line 10 has a tab"),
    "full-width colon": (
        CLEAN.replace("interval: 14", "interval：14"),
        'line 4 has the full-width "："',
    ),
    "wide space": (
        CLEAN.replace("  when", "\u3000when"),
        "line 8 has the invisible character U+3000",
    ),
    "code fence": (f"```yaml\n{CLEAN}```\n", "line 1 has a Markdown code fence"),
    "control": (CLEAN.replace("300", "3\x1b00"), "tasks.yml:9: the control character U+001B"),
    "unclosed": ("- name: [a\n", "not valid YAML"),
    "mapping": ("tasks:\n- name: a\n", "tasks.yml:1: not a list of tasks"),
    "two documents": ("- name: a\n---\n- name: b\n", "tasks.yml:3: a second YAML document"),
    "loop": ("- &a {name: a, x: *a}", "*a has no finished &a"),
    "merge": ("- {name: a, <<: 3}", "merges mappings only"),
    "bytes": (b"\xef\xbb\xbf- name: a\n- \xff", "tasks.yml:2: not valid UTF-8"),
    "size": ("#" * (16 * 2**20 + 1), "larger than 16 MB"),
    "tasks": ("- name: a\n" * 20_001, "more than 20,000 tasks"),
    "old line ends": ("- name: a\r" * 20_001, "tasks.yml:20001: more than 20,000 tasks"),
    "flow tasks": ("[" + "a," * 20_001 + "]", "more than 20,000 tasks"),
    "depth": ("- name: a\n  x: " + "[" * 100_000, "tasks.yml:2: nested more than 32 levels"),
    "alias size": (BOMB, "aliases expand the file past 16 MB"),
    "alias depth": (CHAIN, "nested more than 32 levels"),
}


@pytest.mark.parametrize("way", UNREADABLE)
def test_a_file_that_cannot_be_read_stops_everything_and_changes_no_state(rig, way):
    text, words = UNREADABLE[way]
    rig.file.write_bytes(text if isinstance(text, bytes) else text.encode())
    result = rig.tick()
    assert (result.status, list(result), rig.state_dir.exists()) == (2, [], False)
    assert words in result.said


def test_the_limits_themselves_are_allowed():
    assert errors("- name: a\n  x: " + "[" * 30 + "]" * 30) == []
    assert len(parse("".join(f"- name: t{number}\n" for number in range(20_000)))) == 20_000


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(ConfigError, match="no such file; create it"):
        document.read(tmp_path / "tasks.yml")
    with pytest.raises(ConfigError, match="a folder, not a file"):
        document.read(tmp_path)


def test_an_empty_file_is_a_warning(rig):
    rig.write("# nothing yet\n")
    result = rig.tick()
    assert (result.status, result.problems) == (0, ["the task file holds no tasks"])


@pytest.mark.parametrize("anchor", ["", "&a "], ids=["one task", "anchors"])
def test_too_many_values_are_refused_before_they_are_built(monkeypatch, anchor):
    monkeypatch.setattr("emrg_tick.tasks.document.MAX_NODES", 1000)

    def tasks(values):
        return "".join(f"- {{name: t{n}, x-a: {anchor}[{'a,' * values}]}}\n" for n in range(3))

    assert len(parse(tasks(300 if anchor else 900))) == 3
    with pytest.raises(ConfigError, match="more than 1,000 values"):
        parse(tasks(900 if anchor else 1100))


def test_an_emoji_as_json_writes_it_is_refused_with_the_cure():
    with pytest.raises(ConfigError, match="write 📬 itself"):
        parse(json.dumps([{"name": "inbox", "description": "📬"}]))


def test_a_zone_on_a_machine_with_no_zone_data_names_that_cause(monkeypatch):
    def missing(name):
        raise KeyError(name)

    monkeypatch.setattr("zoneinfo.ZoneInfo", missing)
    monkeypatch.setattr("zoneinfo.available_timezones", set)
    assert "install tzdata" in parse("- {name: a, timezone: Asia/Shanghai}")[0].errors[0].text
