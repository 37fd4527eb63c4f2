"""From a message to its reply: turns, failures, limits and memory."""

import json
import sys

import pytest

from emrg_tick.model.content import LEFT_TO_A_PERSON
from emrg_tick.model.instants import DAY
from tests.fakes.programs import is_alive, snapshot, supervisor_of, until


def history_of(call):
    return [(line["from"], line["text"]) for line in call["data"].get("history", ())]


def test_five_messages_in_a_row_are_one_call_and_one_reply(bot, cli):
    for text in "abcde":
        bot.says(1, text)
    result = bot.tick()
    assert result["inbox"]["reason"] == "5 new messages need you, in 1 conversation"
    assert (result.status, result.problems) == (0, [])
    assert (bot.texts(), bot.replies()) == ([list("abcde")], [(1, "Re: a + b + c + d + e")])
    assert (bot.tick()["inbox"]["action"], len(bot.calls()), bot.updates) == ("wait", 1, [])
    (call,), (answer,) = bot.calls(), cli("answers", "--json").json["answers"]
    assert call["instructions"].startswith("Be kind.") and call["cwd"] == []
    assert (answer["from"], answer["conversation"], answer["cost_usd"]) == (
        "User1 (id 1)",
        "1",
        0.25,
    )
    assert "Re: a" not in cli("history").out + cli("logs", "inbox").out


def test_ten_chats_are_answered_from_one_tick_four_at_a_time_and_each_alone(bot, real, cli):
    for chat in range(10):
        bot.says(chat + 1, f"from {chat + 1}")
    bot.steer("hold")
    real.tick()
    until(lambda: len(bot.calls()) == 4)
    assert len(real.state().turns) == 4 and real.tick(1)["inbox"]["action"] == "busy"
    bot.steer("hold", None)
    real.settle()
    assert sorted(bot.replies()) == [(chat, f"Re: from {chat}") for chat in range(1, 11)]
    assert not any(map(history_of, bot.calls()))
    (task,) = cli("history", "--stats", "--json").json["tasks"]
    assert (task["runs"], task["cost_usd"], len(real.state().wakes)) == ({"telegram": 10}, 2.5, 10)


def test_a_slow_turn_holds_up_no_chat_that_writes_meanwhile(bot, real):
    bot.says(1, "slow")
    bot.steer("hold")
    real.tick()
    until(bot.calls)
    bot.says(1, "more")
    bot.says(2, "hello")
    real.tick(60)
    assert until(lambda: bot.texts()[1:]) == [["hello"]]
    bot.steer("hold", None)
    real.settle()
    assert [text for chat, text in bot.replies() if chat == 1] == ["Re: slow", "Re: more"]


def test_a_model_that_is_down_for_three_minutes_costs_no_message(bot, real):
    for chat in range(1, 7):
        bot.says(chat, "hello")
    bot.steer("down")
    for minute in range(8):
        bot.steer("down", None) if minute == 3 else None
        result = bot.tick()
    assert (sorted(bot.replies()), result.problems) == ([(n, "Re: hello") for n in range(1, 7)], [])
    assert (sum(call["is_refused"] for call in bot.calls()), len(real.state().wakes)) == (5, 6)


@pytest.mark.parametrize("how", ["kill", "stop"])
def test_a_turn_that_is_cut_off_is_answered_once(bot, real, cli, how):
    bot.says(1, "hello")
    bot.steer("hold")
    real.tick()
    (call,) = until(bot.calls)
    supervisor_of(call["pid"]).kill() if how == "kill" else cli("stop", "inbox")
    real.settle()
    bot.tick()
    assert not is_alive(call["pid"]) and list(real.state_dir.glob("*.work/*")) == []
    bot.steer("hold", None)
    assert (bot.tick(120).problems, bot.replies()) == ([], [(1, "Re: hello")])


def test_a_failing_conversation_waits_by_itself_and_only_its_old_message_is_set_aside(bot, cli):
    bot.says(1, "poison")
    bot.says(2, "hello")
    assert (bot.tick().status, bot.replies()) == (1, [(2, "Re: hello")])
    assert "a conversation that failed has its next try" in bot.tick()["inbox"]["reason"]
    bot.tick()
    bot.says(2, "again")
    bot.tick()
    bot.says(1, "are you there")
    said = bot.tick().said
    assert ["poison", "are you there"] in bot.texts() and (2, "Re: again") in bot.replies()
    assert "the message 1 from User1 (id 1) is set aside after 3 failed runs" in said
    assert "poison" not in said + cli("history").out and "It says poison" in cli("answers").out
    bot.tick(120)
    assert bot.replies()[-1] == (1, "Re: are you there")


@pytest.mark.parametrize(
    "answer",
    [
        "Hello to you. ROUND DONE",
        '{"action": "reply", "text": " \\u200b\\n\\u3164"}',
        '{"action": "send", "text": "Hello"}',
        '{"action": "reply"}',
    ],
)
def test_an_answer_that_is_not_a_reply_in_the_schema_is_never_sent(bot, real, answer):
    bot.steer("answer", answer)
    bot.says(1, "hello")
    assert (bot.tick().status, bot.sent, list(real.state().waiting("telegram"))) == (1, [], ["1"])


def test_silence_is_a_success_that_sends_nothing_and_shows_why(bot, real, cli):
    bot.task("on_success: exit 65")
    bot.says(1, "thanks")
    assert (bot.tick().problems, bot.sent, real.seen(condition="telegram")) == ([], [], ["1"])
    assert "reply none was needed They only say thanks." in cli("answers").words


@pytest.mark.parametrize(("fields", "action"), [("reply: draft", "reply"), ("memory: 9", "draft")])
def test_a_draft_is_held_blocks_nothing_and_is_remembered_only_as_left(bot, cli, fields, action):
    bot.task(fields)
    bot.answers(action=action, text="You get a refund.")
    bot.says(1, "refund?")
    assert "its answer of 00:01 to User1 (id 1) is held: it is a draft" in bot.tick().said
    bot.task()
    bot.steer("answer", None)
    bot.says(1, "hello")
    bot.tick()
    assert history_of(bot.calls()[1]) == [("User1 (id 1)", "refund?"), ("you", LEFT_TO_A_PERSON)]
    (entry,) = cli("outbox", "--json").json["outbox"]
    assert (entry["to"], cli("outbox", "--send", entry["id"]).status) == ("telegram 1", 0)
    assert bot.replies() == [(1, "Re: hello"), (1, "You get a refund.")]


@pytest.mark.parametrize(("memory", "expected"), [(3, ["Re: a", "b", "Re: b"]), (0, [])])
def test_a_turn_is_given_its_own_last_messages(bot, real, memory, expected):
    bot.task(f"memory: {memory}")
    bot.says(2, "another's secret")
    for text in "abc":
        bot.says(1, text)
        bot.tick()
    assert [text for _, text in history_of(bot.calls()[-1])] == expected
    assert len(list(real.state_dir.glob("*.chat-*"))) == (2 if memory else 0)


def holding(rig, text):
    files = (path for path in rig.state_dir.rglob("*") if path.is_file())
    return [path.name for path in files if text.encode() in path.read_bytes()]


def test_content_and_memory_are_deleted_within_thirty_days(bot, real):
    bot.answers(action="reply", text="Noted.")
    bot.says(1, "my address")
    bot.tick()
    bot.tick(29 * DAY)
    assert [name.split("-")[0] for name in holding(real, "my address")] == ["_inbox.chat"]
    bot.tick(DAY + 3600)
    assert holding(real, "my address") == []


def test_forget_erases_one_conversation_and_no_other(bot, real, cli):
    bot.says(1, "my address")
    bot.says(2, "hello")
    bot.tick()
    bot.on_send = lambda message: bot.refusal(502)
    bot.says(1, "my address again")
    bot.tick()
    assert (cli("forget", "inbox", "--chat", "7").status, len(real.state().outbox)) == (2, 1)
    assert cli("forget", "inbox", "--chat", "1").status == 0
    assert (holding(real, "my address"), bool(holding(real, "hello"))) == ([], True)
    assert (bot.tick().problems, len(bot.calls())) == ([], 3)


def test_what_passes_the_cap_of_a_conversation_waits_and_becomes_one_turn(bot):
    bot.task("max_turns_per_hour: 1")
    for text in "abc":
        bot.says(1, text)
        result = bot.tick()
    assert "put off until 01:01: max_turns_per_hour is 1" in result["inbox"]["reason"]
    bot.says(2, "other")
    bot.tick()
    bot.tick(3600)
    assert bot.texts() == [["a"], ["other"], ["b", "c"]]


@pytest.mark.parametrize(
    ("fields", "options", "most"),
    [
        ("max_wakes_per_day: 2", [], 2),
        ("max_cost_per_day: 0.25", [], 4),
        ("memory: 1", ["--max-cost-per-day", "0.25"], 4),
    ],
)
def test_caps_and_budgets_are_checked_before_each_turn(bot, real, fields, options, most):
    bot.task(fields)
    for chat in range(1, 7):
        bot.says(chat, "hello")
    bot.tick(60, *options)
    assert (len(bot.sent), len(real.state().waiting("telegram"))) == (most, 6 - most)


def test_a_batch_has_a_result_for_each_item_and_its_text_goes_to_on_success(bot, real, cli):
    keep = json.dumps([sys.executable, "-S", "-c", "open('kept', 'a').write(input())"])
    bot.task(f"reply: none, on_success: {keep}")
    for chat, text in enumerate(["a", "poison", "c"], 1):
        bot.says(chat, text)
    bot.tick()
    (item,) = cli("items", "--json").json["items"]
    assert (item["handle"], item["reason"], item["from"]) == ("2", "odd", "User2 (id 2)")
    assert ((real.home / "kept").read_text(), bot.sent) == ("3 read", [])
    bot.answers(text="", items=[])
    assert "the agent's answer did not list it" in bot.tick(600).said


def test_a_slot_is_a_run_of_its_own_and_the_conversations_follow(bot, real):
    bot.task("cron: '2 0 * * *', on_success: exit 0")
    bot.tick()
    bot.says(1, "hello")
    bot.tick()
    bot.tick()
    assert (bot.texts(), bot.replies()) == ([[], ["hello"]], [(1, "Re: hello")])


REPLY = """
import json, os, subprocess, sys
content = json.load(open(os.environ["EMRG_TICK_CONTENT"], "rb"))
(item,) = content["items"]
if item["text"] == "marked":
    subprocess.run([sys.executable, "-m", "emrg_tick", "mark", "done", item["handle"]])
elif item["text"] != "empty":
    print(item["from"], "said", item["text"], "after", len(content["history"]))
"""


def test_the_answer_of_a_command_is_its_reply_and_an_empty_one_needs_a_mark(bot, real):
    bot.task("reply: send", how=f"run: {json.dumps([sys.executable, '-c', REPLY])}")
    for chat, text in enumerate(["hello", "marked", "empty"], 1):
        bot.says(chat, text)
    assert "its answer is empty, and it did not mark" in bot.tick().said
    bot.says(1, "again")
    bot.tick()
    texts = [text for _, text in bot.replies()]
    assert texts == ["User1 (id 1) said hello after 0", "User1 (id 1) said again after 2"]
    assert list(real.state().waiting("telegram")) == ["3"]


@pytest.mark.parametrize(
    ("how", "version", "cause"),
    [
        ("agent: {use: claude, program: nowhere}, prompt: Hi", "", "nowhere is not found"),
        ("agent: claude, prompt: Hi", "2.1.99", "claude 2.1.99 is too old"),
        ("agent: claude, prompt_file: gone.md", "", "cannot read prompt_file"),
    ],
)
def test_an_agent_that_cannot_run_is_named_and_costs_no_message(bot, cli, how, version, cause):
    bot.task(how=how)
    bot.steer("version", version)
    bot.says(1, "hello")
    assert cause in bot.tick().said and cause in cli("doctor").words
    assert cause in cli("try", "inbox", "--text", "hi").err
    assert cli("items", "--json").json["items"][0]["failures"] == 0
    bot.task()
    bot.steer("version", "9.0.0")
    assert (bot.tick(120).problems, bot.replies()) == ([], [(1, "Re: hello")])
    assert "it is newer than 2.1.358" in cli("doctor").words


def test_doctor_says_that_the_agent_is_logged_out(bot, cli):
    bot.steer("logged-out")
    assert "claude is logged out; run `claude auth login`" in cli("doctor").words


def test_try_shows_the_answer_and_its_cost_and_changes_nothing(bot, real, cli):
    bot.tick()
    before = snapshot(real.state_dir)
    dry = cli("try", "inbox", "--text", "/cost @~/.env", "--dry-run").out
    assert "--tools ''" in dry and '"text": "/cost @~/.env"' in dry and not bot.calls()
    said = cli("try", "inbox", "--text", "hello")
    assert said.words == "It would reply: Re: hello This cost $0.25. Nothing was sent."
    bot.steer("answer", "Prose")
    assert "not in its schema" in cli("try", "inbox", "--text", "hello").err
    assert (snapshot(real.state_dir), bot.sent) == (before, [])
