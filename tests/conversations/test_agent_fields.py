"""`agent`, `reply` and the fields that go with them."""

import math

import pytest

from emrg_tick.model.instants import NEVER
from emrg_tick.model.task import Agent
from tests.fakes.rig import parse
from tests.fakes.sources import SECRET

BOT = "when: {telegram: {token_file: t, chats: [1]}}"


def test_five_lines_are_a_whole_bot():
    (record,) = parse(f"- {{name: desk, {BOT}, agent: claude, prompt: Hi}}")
    task = record.task
    assert (task.agent, task.interval) == (Agent("claude", "claude"), NEVER)
    assert task.when["telegram"].reply == "send"
    assert (task.timeout, task.items, task.memory, task.runner) == (600, math.inf, 20, "command")


def test_an_agent_with_no_source_answers_in_batches_and_takes_a_model():
    (record,) = parse("- {name: a, cron: '@daily', agent: {use: Codex, model: o9}, prompt: Hi}")
    assert (record.task.agent, record.task.converses) == (Agent("codex", "codex", "o9"), False)


def test_a_record_with_a_type_stays_emrgds_whatever_else_it_has():
    (record,) = parse("- {name: a, type: x, agent: helper, prompt: Hi, prompts: 1, memory: big}")
    assert (record.task.runner, record.task.agent, record.task.prompt) == ("emrgd", None, "")


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ("agent: claude, prompt: Hi, run: x", "run cannot stand beside agent"),
        ("agent: claude, prompt: Hi, cwd: x", "cwd cannot stand beside agent"),
        ("agent: claude, prompt: Hi, stdin: x", "write prompt_file"),
        ("agent: claude, prompt: Hi, confirm: OK", "checked against a schema"),
        ("agent: claude", "agent has no prompt"),
        ("agent: claude, prompt: Hi, prompt_file: p", "both prompt and prompt_file"),
        ("agent: gemini, prompt: Hi", "write claude or codex"),
        ("agent: , prompt: Hi", "agent is empty"),
        ("agent: {use: claude, tools: all}, prompt: Hi", '"agent.tools" is not a key'),
        ("agent: {use: claude, model: --yolo}, prompt: Hi", "write a model's name"),
        ("agent: claude, promt: Hi", 'write "prompt"'),
        ("run: x, prompt: Hi", "prompt works only with agent"),
        ("run: x, memory: 3", "memory works only with `reply: send`"),
        ("run: x, reply: yes", "write send, draft or none"),
        ("run: x, reply: send", "reply has nobody to go to"),
        ("agent: claude, prompt: Hi, when: {rant: 60}", "when.rant has no content"),
        ("reply: send", "reply works only with agent or run"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(fields, said):
    (record,) = parse(f"- {{name: a, {fields}}}")
    assert record.task is None and said in " ".join(error.text for error in record.errors)


@pytest.mark.parametrize(
    ("first", "chats", "said"),
    [
        ("run: x, reply: send", "[1, 2]", 'it and "a" would both reply in the chat 1'),
        ("run: x, reply: draft", "anyone", "would both reply in any chat"),
        ("run: x", "[2]", 'the command of "a" reads this bot itself'),
        ("run: x, reply: send", "[2]", None),
        ("run: x, reply: none", "[1]", None),
        ("run: x, reply: send, enabled: false", "[1]", None),
    ],
)
def test_tasks_that_would_get_in_each_others_way_on_one_bot_are_refused(rig, first, chats, said):
    for name in ("t", "copy"):
        (rig.home / name).write_text(SECRET)
    second = f"when: {{telegram: {{token_file: copy, chats: {chats}}}}}, agent: claude, prompt: Hi"
    rig.write(f"- {{name: a, {BOT}, {first}}}\n- {{name: b, {second}}}")
    a, b = rig.records()
    assert a.task and (said in b.errors[0].text if said else b.task)
