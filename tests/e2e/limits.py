"""Each stated limit of a source can be reached within 512 MB, and past it the refusal names it."""

import json
import os
import re
import time

import pytest

from emrg_tick.conditions.base import MOST_LETTERS
from emrg_tick.model.reading import MAX_ANSWER_BYTES, MAX_ITEMS
from tests.fakes import hostile
from tests.fakes.programs import capped
from tests.fakes.sources import TEXT, rss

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


def _many(parts):
    inner = b"".join(b"--b\r\n%s\r\n" % part for part in parts)
    return b"Content-Type: multipart/mixed; boundary=b\r\n\r\n%s--b--\r\n" % inner


def _encoded(megabytes):
    head = b"Content-Type: application/zip\r\nContent-Transfer-Encoding: base64\r\n\r\n"
    return head + (b"A" * 76 + b"\r\n") * (megabytes * 2**20 // 78)


_LEVEL = b"Content-Type: multipart/mixed; boundary=b%dx\r\n\r\n--b%dx\r\n"
# Each with what the run is told.
ODD_MAILS = {
    "50 MB": (lambda: _many([b"\r\nSee this.", _encoded(50)]), "the agent cannot read"),
    "80 MB": (lambda: _many([b"\r\nSee this.", _encoded(80)]), "follows the first"),
    "50 MB of text": (lambda: b"\r\n" + b"some words " * 5 * 2**20, "follows the first"),
    "50 MB of line ends": (lambda: b"\r\n" * 25 * 2**20, "follows the first"),
    "50 MB of HTML": (
        lambda: b"Content-Type: text/html\r\n\r\n" + b"<p>a " * 10 * 2**20,
        "follows the first|too complex|too long",
    ),
    "10,000 texts": (lambda: _many(b"\r\nPart %d." % n for n in range(10_000)), "Part 9999"),
    "10,000 files": (lambda: _many([_encoded(0)] * 10_000), "9,980 more attachments"),
    "1,000 deep": (lambda: b"".join(_LEVEL % (n, n) for n in range(1000)), "too complex"),
}


@pytest.mark.parametrize("shape", ODD_MAILS)
def test_an_odd_mail_is_given_or_named_and_holds_up_no_other(real, answering, shape):
    mail, (make, words) = answering("mail").start("reply: none"), ODD_MAILS[shape]
    mail.deliver(b"Subject: Odd\r\n" + make())
    mail.add()
    began = time.monotonic()
    for _ in range(2):
        real.now += 60
        assert real.installed("--wait", preexec_fn=capped).stderr == ""
    odd, plain = (item for call in mail.calls() for item in call["data"]["items"])
    print(f"{time.monotonic() - began:.1f} s: {odd.get('left_out')}")
    assert re.search(words, str(odd.get("left_out") or odd["text"][-20:])) and plain["text"] == TEXT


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
