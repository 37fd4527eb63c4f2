"""Feeds as servers really send them."""

import gzip
import os
import zlib

import pytest

from emrg_tick.model.reading import MAX_ANSWER_BYTES, handle_of
from tests.fakes.servers import AUTHORITY, Web
from tests.fakes.sources import Feed, rss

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
        (zlib.compress(rss(CHINESE).encode()), {"Content-Encoding": "deflate"}, "/新"),
        (zlib.compress(rss(CHINESE).encode())[2:-4], {"Content-Encoding": "deflate"}, "/新"),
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
    ids=range(9),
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
            (200, b"", {"Content-Length": MAX_ANSWER_BYTES + 1}),
            "larger than 24 MB, which is the limit",
        ),
        (
            (200, gzip.compress(bytes(MAX_ANSWER_BYTES + 1), 1), {"Content-Encoding": "gzip"}),
            "24 MB",
        ),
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


def show(feed, *entries):
    """Each entry is its guid, title and link, and perhaps its date."""
    tags = ("guid isPermaLink='false'", "title", "link", "pubDate")
    items = (
        "".join(f"<{tag}>{text}</{tag.split()[0]}>" for tag, text in zip(tags, one, strict=False))
        for one in entries
    )
    feed.instead = 200, rss("".join(f"<item>{item}</item>" for item in items)).encode(), {}


def wakes(rig, feed, *answers):
    """How many entries each answer after the first wakes the task for."""
    numbers = []
    for entries in answers:
        before = len(taken(rig))
        show(feed, *entries)
        rig.minutes(2)
        numbers.append(len(taken(rig)) - before)
    return numbers[1:]


def posts(guids, titles, site="https://example.com", query=""):
    return [(g, t, f"{site}/{t}{query}") for g, t in zip(guids, titles, strict=True)]


@pytest.mark.parametrize(
    "answers",
    [
        [posts(["none"] * 2, "ba"), posts(["none"] * 3, "cba")],
        [posts(["none"], "a"), posts(["none"] * 2, "ba")],
        [posts("12", "ba"), posts("123", "cba")],
        [posts("xy", "ba"), posts("yxy", "cba")],
        [[("0", title, "/news") for title in titles] for titles in ("ba", "cba")],
        [[("", "Failed", "/", day) for day in days] for days in ("21", "321")],
        [[(day, "Failed", "/", day)] for day in "12"],
        [[(guid, "Failed", "/") for guid in guids] for guids in ("21", "32")],
    ],
    ids=range(8),
)
def test_a_new_entry_wakes_once_though_it_shares_a_guid_or_a_text(rig, feed, answers):
    assert wakes(rig, feed, *answers, answers[-1]) == [1, 0]


@pytest.mark.parametrize(
    "second",
    [
        posts("456", "abc"),
        posts("321", "abc"),
        posts(["", "", ""], "abc"),
        posts("456", "abc", site="http://www.example.org"),
        posts("456", "abc", query="?utm_source=rss"),
    ],
    ids=range(5),
)
def test_guids_that_are_made_anew_wake_nothing(rig, feed, second):
    edited = [(second[0][0], "A new title", second[0][2]), *second[1:]]
    one_more = [*posts("789", "abc"), ("0", "d", "/d")]
    assert wakes(rig, feed, posts("123", "abc"), second, edited, second, [], one_more) == [
        *[0] * 4,
        1,
    ]


def test_a_server_that_always_answers_304_is_asked_outright_once_a_day(rig, feed):
    def answer(request):
        return (304, b"", {}) if "If-None-Match" in request.headers else feed.answer(request)

    feed.server.answer = answer
    link = feed.add()
    for _ in range(49):
        rig.tick(3600)
    assert (taken(rig), rig.starts(), feed.statuses) == ([link], [24 * 3600], [200] * 3)


def test_a_feed_keeps_its_clock_outside_the_hours(rig, feed):
    hours = 'hours: {from: "09:00", to: "18:00"}'
    rig.task(f"interval: never, {hours}, when: {{{feed.when(every=3600)}}}, run: x")
    links = []
    for _ in range(10):
        links += [feed.add() for _ in range(10)]
        del feed.links[:-20]
        assert rig.tick(3600).problems == []
    assert (sorted(taken(rig)), rig.starts()[0]) == (sorted(links), 9 * 3600)


@pytest.mark.parametrize(
    ("before", "after", "is_a_gap"),
    [("abc", "def", True), ("abc", "cde", False), ("abc", "de", False), ("a", "b", False)],
)
def test_a_full_answer_with_nothing_of_the_last_is_a_gap(rig, cli, feed, before, after, is_a_gap):
    show(feed, *posts(before, before))
    assert [result.problems for result in rig.minutes(2)] == [[], []]
    show(feed, *posts(after, after))
    assert ("may have been missed" in rig.tick(60).said) is is_a_gap
    assert ("may have been missed" in cli("history").words) is is_a_gap
    assert rig.tick(60).problems == []


def test_a_feed_that_is_down_holds_up_no_other_and_keeps_its_own_warm_up(rig, feed):
    other = Feed(rig)
    other.add("https://example.com/old")
    other.fail()
    rig.task(
        f"interval: never, when: {{{feed.when(url=[other.server.url, feed.server.url])}}}, run: x"
    )
    assert rig.tick(60)["inbox"]["conditions"]["feed"]["verdict"] == "unknown"
    link = feed.add()
    assert "url 1 of 2: 127.0.0.1 answered with status 500" in rig.tick(60).said
    other.fail(False)
    assert "a late warm-up of feed passed over 1 post" in rig.tick(60).said
    other.fail()
    for _ in range(9):
        rig.tick(24 * 3600)
    other.fail(False)
    assert (rig.tick(60).problems, taken(rig)) == ([], [link])
    other.close()
