"""Feeds as servers really send them."""

import gzip
import os

import pytest

from emrg_tick.model.reading import handle_of
from emrg_tick.system import web
from tests.fakes.servers import AUTHORITY, Web
from tests.fakes.sources import rss

ATOM = '<feed xmlns="http://www.w3.org/2005/Atom">{}</feed>'
CHINESE = "<item><title>新版本</title><link>https://example.com/新</link></item>"


@pytest.fixture
def feed(rig, open_source):
    feed = open_source("feed")
    rig.task(f"interval: never, when: {{{feed.when()}}}, run: x")
    rig.tick()
    return feed


def taken(rig):
    return [handle_of(id) for run in rig.scripted.runs.get("inbox", []) for id in run.items["feed"]]


def test_it_asks_only_for_changes(rig, feed):
    rig.tick(60)
    feed.add()
    rig.minutes(2)
    assert (feed.statuses, len(taken(rig))) == ([200, 304, 200, 304], 1)


def test_a_304_still_wakes_a_task_that_has_not_seen_the_entry(rig, feed):
    fields = f"interval: never, run: x, when: {{{feed.when(every=300)}}}"
    rig.write(f"{rig.file.read_text('utf-8')}\n- {{name: slow, {fields}}}")
    rig.tick(60)
    feed.add()
    rig.minutes(5)
    assert (feed.statuses[-1], rig.starts("slow")) == (304, [360])


@pytest.mark.parametrize(
    ("body", "headers", "link"),
    [
        (rss(CHINESE, '<?xml version="1.0" encoding="GBK"?>').encode("gbk"), {}, "/新"),
        (rss(CHINESE).encode("gbk"), {"Content-Type": "text/xml; charset=gbk"}, "/新"),
        (rss(CHINESE).encode("utf-16"), {}, "/新"),
        (gzip.compress(rss(CHINESE).encode()), {"Content-Encoding": "gzip"}, "/新"),
        (
            rss(
                "<item><title>a&nbsp;& b</title><link>https://example.com/1</link></item>"
            ).encode(),
            {},
            "/1",
        ),
        (ATOM.format('<entry><id>1</id><link href="/a/1"/></entry>').encode(), {}, "/a/1"),
        (rss("<item><title>Only a title</title></item>").encode(), {}, ""),
    ],
    ids=range(7),
)
def test_an_entry_wakes_once_however_it_is_written(rig, feed, body, headers, link):
    feed.instead = 200, body, headers
    assert [result.problems for result in rig.minutes(3)] == [[]] * 3
    (handle,) = taken(rig)
    assert handle.endswith(link) and handle.startswith("http") is bool(link)


def test_an_entry_whose_link_changes_does_not_wake_again(rig, feed):
    for number in range(3):
        item = f"<item><guid isPermaLink='false'>a</guid><link>https://example.com/?t={number}</link></item>"
        feed.instead = 200, rss(item).encode(), {}
        rig.tick(60)
    assert taken(rig) == ["https://example.com/?t=0"]


def taken_after_each(rig, feed, answers):
    """Each letter of an answer is the title of an entry. None has an id, and all have one link."""
    for titles in answers:
        items = (f"<item><title>{one}</title><link>/news</link></item>" for one in titles)
        feed.instead = 200, rss("".join(items)).encode(), {}
        rig.minutes(2)
        yield len(taken(rig))


def test_entries_with_no_id_and_one_link_each_wake_once(rig, feed):
    answers = ["a", "aa", "ba", "cba", "cba", "cb", "c", "d"]
    assert list(taken_after_each(rig, feed, answers)) == [1, 1, 2, 3, 3, 3, 3, 4]


def test_an_entry_with_a_link_of_its_own_does_not_wake_again_when_it_is_edited(rig, feed):
    assert list(taken_after_each(rig, feed, ["a", "b"])) == [1, 1]


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ((404, b"", {}), "status 404"),
        ((204, b"", {}), "status 204"),
        ((200, b"<html><body>Log in</body></html>", {}), "not an RSS or Atom feed"),
        ((200, b"/etc/passwd", {}), "not an RSS or Atom feed"),
        ((200, rss(CHINESE * 2).encode()[:-30], {}), "is cut off"),
        ((200, rss(CHINESE).encode(), {"Content-Length": 999}), "was cut off"),
        (
            (200, b"", {"Content-Length": web.MAX_BYTES + 1}),
            "larger than 64 MB, which is the limit",
        ),
        ((200, gzip.compress(bytes(web.MAX_BYTES + 1), 1), {"Content-Encoding": "gzip"}), "64 MB"),
        (
            (200, rss("<item></item>" * 100_001).encode(), {}),
            "over 100,000 posts, which is the limit",
        ),
    ],
    ids=range(9),
)
def test_each_failure_is_unknown(rig, feed, answer, words):
    feed.instead = answer
    assert (words in rig.tick(60).said, rig.starts()) == (True, [])


def test_a_list_of_feeds_and_a_wrong_certificate(rig, feed):
    secure = Web(feed.answer, has_tls=True)
    rig.task(f"interval: never, when: {{{feed.when(url=[feed.server.url, secure.url])}}}, run: x")
    assert "127.0.0.1: its certificate is not trusted" in rig.tick(60).said
    os.environ["SSL_CERT_FILE"] = str(AUTHORITY)
    assert rig.tick(60).problems == []
    secure.close()
