"""Several chats, two tasks on one bot, bursts, edits, silence, failures, pauses and kills, before a
judge that knows only what the stand-ins saw and what `status` says."""

import os
import random
import re
import subprocess
from collections import Counter
from contextlib import suppress

import psutil
import pytest

from tests.fakes import programs

CHATS = {"first": [1, 2], "second": [3, 4]}
STRANGER, REPEAT = 9, "(This may be a repeat.)\n"


class Days:
    def __init__(self, bot, cli, chance):
        self.bot, self.rig, self.cli, self.chance = bot, bot.rig, cli, chance
        # By number: its chat and its word. An edit takes the place of the message that it edits.
        self.messages, self.edited = {}, set()
        self.rig.write("".join(bot.record(name=name, chats=CHATS[name]) for name in CHATS))

    def write(self, **fields):
        chat = fields.pop("chat", None) or self.chance.choice([1, 2, 3, 4, STRANGER])
        word = self.chance.choice(["hello"] * 8 + ["thanks"] * 2 + ["poison"])
        number = len(self.messages) + 1
        assert self.bot.says(chat, f"#{number} {word}", **fields) == str(number)
        self.messages[number] = chat, word

    def burst(self):
        for _ in range(self.chance.randint(1, 4)):
            self.write()

    def edit(self):
        self.edited.add(number := len(self.messages))
        self.write(chat=self.messages[number][0], kind="edited_message", message_id=number)

    def trouble(self):
        troubles = [None] * 3 + [self.bot.refusal(502), "lost"]
        self.bot.on_send = lambda message: self.chance.choice(troubles)
        self.bot.steer("down", self.chance.choice([None, None, ""]))

    def pause(self):
        self.cli("pause", self.chance.choice(list(CHATS)), "--for", "10m")

    def kill_the_tick_before_it_confirms(self):
        self.burst()
        ticks = []

        def kill():
            for process in (*ticks[0].children(recursive=True), ticks[0]):
                with suppress(psutil.Error):
                    process.kill()
            return self.bot.refusal(502)

        self.bot.on_confirm, self.rig.now = kill, self.rig.now + 60
        ticks.append(
            psutil.Popen([programs.command(), *self.rig.argv()], stdout=subprocess.DEVNULL)
        )
        assert ticks[0].wait() != 0
        self.bot.on_confirm = lambda: None

    def kill_a_turn(self):
        self.write(chat=self.chance.choice([1, 3]))
        self.bot.steer("hold")
        before = len(self.bot.calls())
        self.rig.tick(120)
        if any(self.rig.state(name).open_run for name in CHATS):
            programs.until(lambda: self.bot.calls()[before:] or not self.is_supervised())
            for call in self.bot.calls()[before:][:1]:
                programs.supervisor_of(call["pid"]).kill()
        self.bot.steer("hold", None)
        self.rig.settle()

    def is_supervised(self):
        return any(self.rig.world().directory.is_locked(f"{name}.run") for name in CHATS)

    def play(self):
        steps = [self.edit, self.trouble, self.pause, self.kill_a_turn] * 2
        steps += [self.kill_the_tick_before_it_confirms]
        self.chance.shuffle(steps)
        for step in steps:
            self.burst()
            step()
            self.bot.tick(self.chance.choice([60, 180]))
        self.bot.on_send = lambda message: None
        self.bot.steer("down", None)
        for _ in range(5):
            self.bot.tick(3700)


def numbers(text):
    return list(map(int, re.findall(r"#(\d+)", text)))


@programs.posix_only
@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 1))))
def test_every_message_gets_one_reply_or_one_silence_or_needs_the_user(bot, cli, seed):
    days = Days(bot, cli, random.Random(seed))
    days.play()

    def chats_of(some):
        return {days.messages[number][0] for number in some}

    for call in bot.calls():
        (chat,) = chats_of(numbers(str(call["data"])))
        assert chat != STRANGER
    replies = [(chat, numbers(text)) for chat, text in bot.replies() if not text.startswith(REPEAT)]
    assert all(chats_of(some) == {chat} for chat, some in replies)
    # The replies of a chat arrive in the order in which they were written.
    answers = cli("answers", "-n", "0", "--json").json["answers"]
    for chat in range(1, 5):
        written = [numbers(one["text"]) for one in answers if one["conversation"] == str(chat)]
        assert [some for own, some in replies if own == chat] == list(filter(None, written))
    fates = Counter(number for _, some in replies for number in some)
    fates.update(int(id) for one in answers if one["silent"] for id in one["items"])
    needs = " ".join(need["what"] for need in cli("status", "--json").json["needs_you"])
    fates.update(map(int, re.findall(r"the message (\d+) from", needs)))
    for number, (chat, word) in days.messages.items():
        allowed = [0] if chat == STRANGER else [0, 1] if number in days.edited else [1]
        assert fates[number] in allowed, (number, word)
    assert bot.updates == [] and len(replies) > 2
