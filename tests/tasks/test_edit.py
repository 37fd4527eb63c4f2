import stat
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from emrg_tick.conditions import traits_of
from emrg_tick.model.problems import ConfigError, Failure
from emrg_tick.tasks import document, edit, load
from emrg_tick.tasks.document import Document
from tests.fakes.programs import posix_only

FILE = """\
# Top comment
- name: inbox   # the name
  type: feishu
  interval: 14400  # four hours
  schedule:
    - {days: mon-fri, from: 09:00, to: '18:00', interval: 3600}
    - from: '20:00'
      to: '21:00'
      interval: 600
  when:  # early
    feishu:   300
    rant: 600
  extra_prompt: |
    请 回复

# Between
- {name: other, when: {rant: 60}, last_run: }
"""


def reparse(source):
    return load.parse(source, traits_of())


def edited(text, name, *changes):
    pairs = [
        (path, value if equals else None)
        for path, equals, value in (c.partition("=") for c in changes)
    ]
    return edit.edit(Document(Path("tasks.yml"), text), name, pairs, reparse).text


def lines(first, last):
    return FILE[FILE.index(first) : FILE.index(last)]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("task", "change", "old", "new"),
    [
        ("inbox", "interval=7200", "14400", "7200"),
        ("INBOX", "when.feishu=120", "  300", "  120"),
        ("inbox", "enabled=false", "回复\n", "回复\n  enabled: false\n"),
        ("inbox", "config.agent=no", "回复\n", '回复\n  config: {agent: "no"}\n'),
        ("inbox", "schedule.0.to=19:00", "'18:00'", '"19:00"'),
        ("inbox", "schedule.1.days=sat", "interval: 600\n", "interval: 600\n      days: sat\n"),
        ("inbox", "extra_prompt=a: #b\n", "|\n    请 回复", '"a: #b\\n"'),
        ("inbox", "when={rant: 90}", lines("  # early", "\n  extra"), " {rant: 90}  # early"),
        ("inbox", "when.rant", "    rant: 600\n", ""),
        ("inbox", "when", lines("  when", "  extra"), ""),
        ("inbox", "extra_prompt", lines("  extra", "\n# Between"), ""),
        ("inbox", "schedule.0", lines("    - {days", "    - from"), ""),
        ("inbox", "schedule.1", lines("    - from", "  when"), ""),
        ("inbox", "schedule.0.days", "days: mon-fri, ", ""),
        ("other", "when.feishu=300", "{rant: 60}", "{rant: 60, feishu: 300}"),
        ("other", "run=[echo, 'a b']", "last_run: }", "last_run: , run: [echo, 'a b']}"),
        ("other", "last_run=null", "last_run: }", "last_run: null}"),
        ("other", "when.rant", "when: {rant: 60}, ", ""),
        ("other", "last_run", ", last_run: }", "}"),
    ],
    ids=ascii,
)
def test_an_edit_changes_these_characters_and_no_others(newline, task, change, old, new):
    assert FILE.count(old) == 1
    expected = FILE.replace(old, new).replace("\n", newline)
    assert edited(FILE.replace("\n", newline), task, change) == expected


@pytest.mark.parametrize(
    ("text", "change", "expected"),
    [
        ("- type: t\n  name: a", "type", "- name: a"),
        ("- name: a", "interval=60", "- name: a\n  interval: 60"),
        ("- name: a\n  when:\n", "when.rant=60", "- name: a\n  when: {rant: 60}\n"),
        ("- name: a\n  when: # c\n", "when.rant=60", "- name: a\n  when: {rant: 60} # c\n"),
        ("- name: a\n  config: {}", "config.x=1", "- name: a\n  config: {x: 1}"),
        ("- {name: a, x: 1,}", "y=2", "- {name: a, x: 1, y: 2,}"),
        ("- {name: a, run: [a, b]}", "run.1=c d", '- {name: a, run: [a, "c d"]}'),
        ("- {name: a, run: [a, b]}", "run.1", "- {name: a, run: [a]}"),
        ("- {name: a, run: x}", "confirm=200", "- {name: a, run: x, confirm: 200}"),
        ("- {name: a, x: &x 1}", "x=2", "- {name: a, x: &x 2}"),
        ("- {x: 😀中, name: a, y: 1}", "y=2", "- {x: 😀中, name: a, y: 2}"),
        (
            "- {name: a, interval: 1, enabled: 7}",
            "interval=60",
            "- {name: a, interval: 60, enabled: 7}",
        ),
    ],
    ids=ascii,
)
def test_awkward_layouts_are_edited_in_place(text, change, expected):
    assert edited(text, "a", change) == expected


SHARED = """\
- &base
  name: a
  interval: 600
  when: &when {rant: 60}
- {name: b, when: *when}
- {name: c, <<: *base}
"""


@pytest.mark.parametrize(
    ("task", "change", "old", "new"),
    [
        ("b", "when.feishu=90", "*when", "{rant: 60, feishu: 90}"),
        ("c", "interval=900", "*base", "*base, interval: 900"),
        ("c", "when.rant=90", "*base", "*base, when: {rant: 90}"),
    ],
)
def test_what_a_task_borrows_is_overridden_for_it_alone(task, change, old, new):
    assert edited(SHARED, task, change) == SHARED.replace(old, new)


@pytest.mark.parametrize(
    ("text", "task", "change", "words"),
    [
        (FILE, "inbox", "when.rant=30", "the least is 60 seconds"),
        (FILE, "inbox", "intervall=600", 'write "interval"'),
        (FILE, "inbox", "name=other", "has this name"),
        (FILE, "inbox", "name", "name is missing"),
        (FILE, "inbox", "run=[a", "not a valid list"),
        (FILE, "inbox", "timeout", "timeout is not set"),
        (FILE, "inbox", "schedule.2.to=1", "a list of 2"),
        (FILE, "inbox", "type.x=1", "a single value"),
        (FILE, "inbox", "a b=1", "not a field"),
        (FILE, "nobody", "interval=60", "the tasks are: inbox, other"),
        (SHARED, "a", "when.rant=90", "anchor"),
        (SHARED, "a", "when", "anchor"),
        (SHARED, "c", "interval", "anchor"),
    ],
    ids=range(13),
)
def test_an_edit_that_is_invalid_or_would_spread_is_refused(text, task, change, words):
    with pytest.raises(ConfigError, match=words):
        edited(text, task, change)


WHENS = ["{rant:  600,feishu: '300' }", "\n    rant: 600  # why\n\n    feishu: 0300"[:-4] + "300"]
OTHERS = {"type": "t", "interval": "900", "description": '"a # b"', "config": "{agent: x}"}


@given(
    order=st.permutations(["name", "when", *OTHERS]),
    when=st.sampled_from(WHENS),
    flow=st.booleans(),
    newline=st.sampled_from(["\n", "\r\n"]),
    field=st.sampled_from(["type", "description", "owner", "config.agent", "config.more"]),
    value=st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=12),
)
def test_when_stays_verbatim_whatever_else_is_set(order, when, flow, newline, field, value):
    when = WHENS[0] if flow else when
    entries = [f"{key}: {({'name': 'a', 'when': when} | OTHERS)[key]}" for key in order]
    text = "- {" + ", ".join(entries) + "}\n" if flow else "- " + "\n  ".join(entries) + "\n"
    value = "x" + value
    result = edited(text.replace("\n", newline), "a", f"{field}={value}", "interval=60")
    assert f"when: {when}".replace("\n", newline) in result
    (record,) = yaml.safe_load(result)
    for key in field.split("."):
        record = record[key]
    assert record == value


def test_a_file_rewritten_by_emrgs_editor_gives_the_same_decisions(rig, cli):
    rig.write(FILE)
    rig.rant()
    rig.install_lark()
    rig.now += 10 * 3600
    assert cli("set", "inbox", "schedule.0.to=19:30", "when.rant=120").status == 0
    before = rig.tick(0, "--dry-run")
    data = yaml.safe_load(rig.file.read_text("utf-8"))
    rig.write(yaml.safe_dump(data, allow_unicode=True, default_flow_style=False, sort_keys=False))
    assert rig.tick(0, "--dry-run") == before
    assert before["inbox"]["interval"] == 3600


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_the_encoding_and_its_mark_are_kept(rig, cli, encoding):
    rig.file.write_bytes(FILE.encode(encoding))
    said = cli("set", "inbox", "interval=7200")
    assert "+  interval: 7200  # four hours" in said.out
    assert rig.file.read_bytes() == FILE.replace("14400", "7200").encode(encoding)


def test_text_that_the_encoding_cannot_hold_is_refused(rig, cli):
    rig.file.write_bytes("- name: a # é\n".encode("cp1252"))
    assert "save it as UTF-8" in cli("set", "a", "description=中").err


def test_a_file_that_changed_meanwhile_is_left_alone(rig):
    rig.write(FILE)
    old = document.read(rig.file)
    new = edit.edit(old, "inbox", [("interval", "60")], reparse)
    rig.write(FILE.replace("14400", "14401"))
    with pytest.raises(Failure, match="changed meanwhile"):
        edit.save(old, new)
    assert rig.records()[0].task.interval == 14401
    assert list(rig.home.iterdir()) == [rig.file]


@posix_only
def test_a_link_and_the_mode_are_kept(rig, cli):
    target = rig.home / "kept.yml"
    target.write_text(FILE, "utf-8")
    target.chmod(0o640)
    rig.file.symlink_to(target)
    assert cli("unset", "inbox", "type", "--json").json["diff"] == ["-  type: feishu"]
    assert (rig.file.is_symlink(), stat.S_IMODE(target.stat().st_mode)) == (True, 0o640)


@pytest.mark.parametrize(
    ("words", "status"),
    [(["interval=60", "--dry-run"], 0), (["interval=14400"], 0), (["interval=60", "oops"], 2)],
)
def test_the_file_is_untouched_unless_there_is_a_real_and_valid_change(rig, cli, words, status):
    rig.write(FILE)
    assert (cli("set", "inbox", *words).status, rig.file.read_text("utf-8")) == (status, FILE)
