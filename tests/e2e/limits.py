"""Each stated limit of a source can be reached within 512 MB, and past it the refusal names it."""

import json
import os
import time

import pytest

from emrg_tick.conditions.base import MOST_LETTERS
from emrg_tick.model.reading import MAX_ANSWER_BYTES, MAX_ITEMS
from tests.fakes import hostile
from tests.fakes.programs import capped
from tests.fakes.sources import rss

past_it_or_not = pytest.mark.parametrize("past", [0, 1], ids=["at", "past"])


def two_ticks(rig, when, past, tasks=1):
    """The second finds all that the first has stored."""
    fields = "interval: never, items: 10, run: AGENT, when"
    rig.write("".join(f"- {{name: t{n}, {fields}: {{{when(n)}}}}}\n" for n in range(tasks)))
    for _ in range(1 if past else 2):
        said = rig.installed("--json", "--wait", preexec_fn=capped)
        problems = json.loads(said.stdout)["problems"]
        assert ["which is the limit" in one for one in problems] == [True] * past, problems
        rig.now += 60


@past_it_or_not
@pytest.mark.parametrize("text", ["a", "新 😀", "&lt;p&gt;a"], ids=["ascii", "emoji", "markup"])
@pytest.mark.parametrize("entries", [1, 5000])
def test_the_size_of_a_feed(real, open_source, past, text, entries):
    feed, each = (
        open_source("feed"),
        text * ((MAX_ANSWER_BYTES // entries - 200) // len(text.encode())),
    )
    items = (
        f"<item><guid>{n}</guid><description>{each}</description></item>" for n in range(entries)
    )
    feed.instead = 200, rss("".join(items)).encode().ljust(MAX_ANSWER_BYTES + past), {}
    two_ticks(real, lambda _: feed.when(), past)


@pytest.mark.parametrize("shape", hostile.SHAPES)
@pytest.mark.parametrize("parser", hostile.PARSERS)
def test_odd_input_ends_in_time_and_another_task_still_wakes(real, open_source, parser, shape):
    began, size = time.monotonic(), MAX_ANSWER_BYTES - 1000
    answer = hostile.tick_over(real, open_source, parser, shape, size, 5, preexec_fn=capped)
    print(f"{time.monotonic() - began:.1f} s: {answer}")
    assert time.monotonic() - began < 30
    assert answer["verdict"] in ("absent", "unknown") and len(answer["reason"]) < 10_000


def test_forty_large_feeds_at_once(real, open_source):
    feed = open_source("feed")
    feed.instead = 200, rss("<item><guid>1</guid></item>").encode().ljust(MAX_ANSWER_BYTES), {}
    two_ticks(real, lambda n: feed.when(url=f"{feed.server.url}/{n}"), past=0, tasks=40)


@past_it_or_not
def test_the_entries_of_a_feed(real, open_source, past):
    feed = open_source("feed")
    entry = (
        "<item><guid>{0}</guid><title>Post {0}</title><link>https://example.com/{0}</link></item>"
    )
    feed.instead = 200, rss("".join(map(entry.format, range(MAX_ITEMS + past)))).encode(), {}
    two_ticks(real, lambda _: feed.when(), past)


@past_it_or_not
def test_unread_mail(real, open_source, past):
    mail = open_source("mail")
    mail.add(number=MAX_ITEMS + past)
    two_ticks(real, lambda _: mail.when(**{"from": "example.com"}), past)


@past_it_or_not
@pytest.mark.parametrize("has_long_names", [False, True])
def test_files(real, open_source, past, has_long_names):
    files = open_source("files")
    width = MOST_LETTERS // MAX_ITEMS - len(f"{files.folder}/ #12345678") if has_long_names else 6
    for number in range(MAX_ITEMS + (past and not has_long_names)):
        path = files.folder / f"{number:0{width + past}}"
        path.touch()
        os.utime(path, (0, real.now - 60))
    two_ticks(real, lambda _: files.when(), past)


@past_it_or_not
def test_the_output_of_gh(real, open_source, past):
    github = open_source("github")
    github.add()
    (thread,) = github.threads
    thread["repository"] |= {f"url_{n}": f"https://example.com/😀/{n}" for n in range(100)}
    number = MAX_ANSWER_BYTES // (len(json.dumps(thread, ensure_ascii=False).encode()) + 9)
    answer = json.dumps([thread | {"id": str(n)} for n in range(number)], ensure_ascii=False)
    (real.home / "answer").write_bytes(answer.encode().ljust(MAX_ANSWER_BYTES + past))
    (real.home.parent / "gh").write_text(f"#!/bin/sh\ncat '{real.home}/answer'\n")
    two_ticks(real, lambda _: github.when(), past)
