"""`outbox` and the page of `status`, with real commands."""

import json
import os
import shlex
import sys

import pytest
from rich.cells import cell_len

from emrg_tick import idle, options
from emrg_tick.model.inbox import Attempts, Inbox, Item, Status
from emrg_tick.model.state import State
from tests.fakes import programs
from tests.fakes.rig import START
from tests.runners.test_result import claude

TEXT = "-n 已回复 $(touch pwned)\nsecond line"
# It exits with the status in the file `status`, and otherwise keeps its input and its variables.
DELIVER = """
import os, sys
if os.path.exists("status"):
    print("no such chat", file=sys.stderr)
    sys.exit(int(open("status").read()))
open("sent", "ab").write(sys.stdin.buffer.read())
open("given", "w").write(open(os.environ["EMRG_TICK_ITEMS"]).read())
open("ids", "w").write(os.environ["EMRG_TICK_TRIGGER_ID"] + " " + os.environ["EMRG_TICK_OUTBOX_ID"])
"""


def python(script):
    return json.dumps([sys.executable, "-S", "-c", script])


def printing(text):
    return python(f"import sys; sys.stdout.buffer.write({text.encode()!r})")


@pytest.fixture
def failing(real, cli):
    """Makes one entry, for the message om_1, by an on_success that exits with a status."""

    def make(status):
        real.task(
            f"when: {{feishu: 1h}}, items: 5, run: {printing(TEXT)}, on_success: {python(DELIVER)}"
        )
        real.tick()
        real.message("om_1")
        (real.home / "status").write_text(str(status))
        real.tick(3600, "--wait")
        (entry,) = cli("outbox", "--json").json["outbox"]
        return entry

    return make


def mend(rig):
    (rig.home / "status").unlink()


def sent(rig):
    return (rig.home / "sent").read_text("utf-8") if (rig.home / "sent").exists() else ""


def kinds(cli):
    return [one["kind"] for one in cli("history", "--json").json["events"] if "ids" in one][1:]


def test_a_later_tick_sends_the_answer_with_its_own_runs_items_and_id(real, cli, failing):
    entry, run = failing(1), real.state().run
    assert entry == entry | {"task": "inbox", "status": "waiting", "to": "on_success"}
    assert entry == entry | {"text": TEXT, "attempts": 1, "reason": "exit status 1: no such chat"}
    for view in (["--dry-run"], ["why", "inbox"], ["status"]):
        real.install_lark()
        assert "outbox 1 waiting; the next try is at 01:01" in cli(*view).words
    mend(real)
    real.now += 120
    before = programs.snapshot(real.state_dir)
    assert "1 waiting; 1 due to be sent" in cli("--dry-run").words
    assert cli("outbox", "--send", entry["id"], "--dry-run").out.startswith("Would send")
    assert cli("outbox", "--drop", entry["id"], "--dry-run").out.startswith("Would drop")
    assert programs.snapshot(real.state_dir) == before
    assert (real.tick(0, "--wait").problems, sent(real)) == ([], TEXT + "\n")
    assert json.loads((real.home / "given").read_text()) == {"feishu": ["om_1"]}
    assert (real.home / "ids").read_text() == f"{run.id} {entry['id']}"
    assert (kinds(cli), cli("outbox").out) == (
        ["undelivered", "delivered"],
        "The outbox is empty.\n",
    )
    assert cli("answers", "--json").json["answers"][0]["items"] == ["om_1"]


@pytest.mark.parametrize(("status", "why"), [(65, "refused for good"), (139, "may or may not")])
def test_a_held_answer_is_sent_only_by_hand(real, cli, failing, status, why):
    id = failing(status)["id"]
    listing = cli("outbox", "inbox").words
    for part in (f"{id} inbox 01:00 held", "to on_success", "about om_1", why, "second line"):
        assert part in listing
    said = cli("outbox", "--send", id)
    assert (said.status, "is still held in the outbox" in said.err) == (1, True)
    mend(real)
    assert f"is held: it {'was' if status == 65 else why}" in real.tick(0).said
    assert "is held" in real.tick(1800, "--wait").said and not sent(real)
    cli("pause")
    assert (cli("outbox", "--send", id.upper()).status, sent(real)) == (0, TEXT + "\n")
    assert kinds(cli) == ["held", "again", "held", "again", "delivered"]
    assert real.tick(60).problems == []


def test_an_entry_can_be_dropped_even_if_its_task_has_gone(real, cli, failing):
    id = failing(1)["id"]
    real.task("enabled: false", name="other")
    said = cli("outbox", "--send", id)
    assert (said.status, "no valid record" in said.err) == (2, True)
    assert cli("outbox", "inbox", "--drop", id).out == f"Dropped {id} of inbox.\n"
    assert (real.tick(60).problems, kinds(cli)[-1]) == ([], "dropped")
    assert "it was dropped by hand" in cli("answers").words
    assert list(real.state_dir.glob("*outbox*")) == []


@pytest.mark.parametrize(
    "words",
    [["--send", "nope"], ["--drop", ""], ["--drop", "../x"], ["--send", "a", "--drop", "a"], ["x"]],
)
def test_a_mistake_gets_a_clear_error_and_changes_nothing(rig, cli, words):
    rig.task("run: x")
    rig.tick()
    before, said = programs.snapshot(rig.state_dir), cli("outbox", *words)
    assert (said.status, said.out, said.err.count("\n")) == (2, "", 1)
    assert programs.snapshot(rig.state_dir) == before


def test_a_new_name_takes_the_outbox_along_and_never_overwrites_one(real, cli, failing):
    failing(1)
    assert cli("set", "inbox", "name=desk").status == 0
    text = real.file.read_text("utf-8")
    real.task("run: x", name="other")
    assert "still has answers in its outbox" in cli("set", "other", "name=desk").err
    real.file.write_text(text, "utf-8")
    mend(real)
    assert (real.tick(120, "--wait").problems, sent(real)) == ([], TEXT + "\n")


@pytest.mark.parametrize("damage", [None, b"", b"\0" * 90])
def test_a_damaged_text_is_never_sent_or_shown_as_empty(real, cli, failing, damage):
    failing(1)
    mend(real)
    (path,) = real.state_dir.glob("*outbox*")
    path.unlink() if damage is None else path.write_bytes(damage)
    assert "its text cannot be read" in real.tick(120, "--wait").said and not sent(real)
    said = cli("outbox", "--json")
    assert (said.status, said.json["outbox"][0]["text"]) == (1, None)


@pytest.mark.parametrize("damage", [None, b"\0"])
def test_after_a_loss_of_state_an_answer_is_held_and_neither_repeated_nor_deleted(
    real, cli, failing, damage
):
    id = failing(1)["id"]
    mend(real)
    for path in real.state_dir.glob("_inbox.ledger.json*"):
        path.unlink() if damage is None else path.write_bytes(damage)
    for _ in range(2):
        assert "is held: it may or may not have arrived" in real.tick(120, "--wait").said
    assert (sent(real), cli("outbox", "--send", id).status, sent(real)) == ("", 0, TEXT + "\n")


def test_a_rename_does_not_say_that_a_held_answer_has_cleared(real, cli, failing):
    failing(65)
    real.install_lark()
    assert "is held" in cli("--quiet").err
    cli("set", "inbox", "name=desk")
    assert cli("--quiet").err == ""


def test_by_the_real_clock_an_answer_is_sent_with_no_further_tick(real):
    real.task(f"items: 1, run: {printing(TEXT)}, on_success: {python(DELIVER)}")
    assert programs.run(programs.command(), *real.options).returncode == 0
    real.settle()
    assert (sent(real), real.state().outbox, real.state().result.kind) == (
        TEXT + "\n",
        (),
        "succeeded",
    )


def test_the_idle_note_ends_when_an_entry_is_due(real, cli, failing):
    failing(1)
    real.install_lark()
    for seconds in (60, 120):
        real.tick(seconds, "--wait")
    for _ in range(2):
        cli("--quiet")
    skipped = []
    for _ in range(4):
        real.now += 60
        given, _ = options.split(real.argv("--quiet"))
        skipped.append(idle.status_if_nothing_due(given, real.now) is not None)
    assert skipped == [True, True, True, False]


NAMES = ["plain.pdf", 'it\'s "a" `b` $(touch pwned) !x', "line\nbreak\x1b[2J", "--json", "-h"]
NAMES += ["waiting", "Set_Aside", " 发票\u00a0#1 ", "x" * 200]


@programs.posix_only
def test_every_command_of_the_page_can_be_pasted_whatever_the_items_name(rig, cli):
    rig.task("when: {feishu: 1h}, items: 1, run: x")
    aside = Item(Status.SET_ASIDE, START, Attempts(failures=3, reason="it is `odd`"))
    rig.save(State(inboxes={"feishu": Inbox(items=dict.fromkeys(NAMES, aside), is_warm=True)}))
    rig.whole_tick()
    commands = [need["command"] for need in cli("status", "--json").json["needs_you"]]
    lines = [line.strip() for line in cli("status").out.splitlines()]
    assert len(commands) == len(NAMES) and set(commands) <= set(lines)
    for number, command in enumerate(commands, 1):
        words = programs.run("sh", "-c", f"printf '%s\\0' {command}", cwd=rig.home).stdout
        assert cli(*words.split("\0")[1:-1]).status == 0
        assert list(rig.state().waiting("feishu")) == NAMES[:number]
    assert not (rig.home / "pwned").exists()


def test_the_page_of_a_week_has_all_that_needs_the_user_and_what_was_done(real, cli, failing):
    os.environ["EMRG_TICK_HOME"] = str(real.home)
    id = failing(65)["id"]
    refused = claude(is_error=True, result="Invalid API key", api_error_status=401)
    answered = claude(session_id="another")
    real.write(
        real.file.read_text("utf-8")
        + f"\n- {{name: standup, interval: 1d, run: {printing(refused)}}}"
        + f"\n- {{name: report, interval: 1d, run: {printing(answered)}, on_success: exit 0}}"
    )
    real.tick(60, "--wait")
    real.whole_tick()
    answer = cli("status", "--since", "7d", "--json").json
    assert [(need["task"], need["command"]) for need in answer["needs_you"]] == [
        ("standup", "claude auth login"),
        ("inbox", f"emrg-tick outbox --send {id}"),
    ]
    inbox, _, report = (task["totals"] for task in answer["tasks"])
    assert inbox == {"items_done": 1, "sent": 0, "runs": 1, "failed": 0, "cost_usd": None}
    assert (report["sent"], report["cost_usd"]) == (1, 0.216)
    page = cli("status", "--since", "7d")
    assert page.out.startswith("Needs you\n") and page.err == ""
    assert max(map(cell_len, page.out.splitlines())) <= 80
    assert "in all 1 1 3 1 $0.43" in page.words
    assert cli(*shlex.split(f"outbox --drop {id}")).status == 0
    assert [need["task"] for need in cli("status", "--json").json["needs_you"]] == ["standup"]


def test_nothing_needs_the_user_only_while_ticks_come_and_the_history_can_be_read(rig, cli):
    rig.task("enabled: false")
    rig.whole_tick()
    assert cli("status").out.startswith("Needs you: nothing.")
    (rig.state_dir / "_history.jsonl").write_bytes(b"\0" * 99)
    said = cli("status", "--since", "7d")
    assert (said.status, "It cannot be told what was done" in said.out) == (1, True)
    rig.now += 3600
    (need,) = cli("status", "--json").json["needs_you"]
    assert need["what"].startswith("Ticks have stopped") and "doctor" in need["command"]


def test_items_with_no_task_lists_those_of_every_task(rig, cli):
    fields = "when: {feishu: 60}, items: 1, hours: {from: '08:00', to: '09:00'}, run: x"
    rig.write(f"[{{name: a, {fields}}}, {{name: b, {fields}}}, {{name: c, run: x}}]")
    rig.tick()
    rig.message("om_1")
    rig.tick(4 * 3600)
    listed = cli("items", "--json").json["items"]
    assert [(item["task"], item["handle"]) for item in listed] == [("a", "om_1"), ("b", "om_1")]
    words = cli("items").words
    assert "a has 1 waiting" in words and "b has 1 waiting" in words and "c has" not in words
    assert cli("items", "--drop", "waiting").status == 2
