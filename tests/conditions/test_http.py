"""Redirects, proxies, logins and rests, as a feed, a bot and a ping meet them."""

import os
from email.utils import formatdate

import pytest

from emrg_tick.engine import ping
from tests.fakes.rig import START
from tests.fakes.servers import Web, free_port
from tests.fakes.sources import SECRET, rss


@pytest.fixture
def feed(open_source):
    return open_source("feed")


@pytest.fixture
def elsewhere(feed):
    """Another server, which gives the same feed and keeps each request's headers."""

    def answer(request):
        server.headers.append(dict(request.headers))
        return feed.answer(request)

    server = Web(answer)
    server.headers = []
    yield server
    server.close()


def watch(rig, feed, **options):
    rig.task(f"interval: never, when: {{{feed.when(**options)}}}, run: x")
    return rig.tick(60)


def test_a_redirect_gets_its_cookie_and_is_the_base_of_links(rig, feed):
    def answer(request):
        if request.headers.get("Cookie") == "pass=1":
            return feed.answer(request)
        return 302, b"", {"Location": "/blog/feed", "Set-Cookie": "pass=1; Path=/"}

    feed.server.answer = answer
    assert watch(rig, feed).problems == []
    feed.add("post")
    rig.tick(60)
    assert rig.batches() == [[f"{feed.server.url}/blog/post"]]


def test_a_login_follows_a_redirect_only_on_its_own_host(rig, feed, elsewhere, user):
    (user / ".netrc").write_text("default login me password other")
    logins = []

    def answer(request):
        logins.append(request.headers.get("Authorization"))
        away = elsewhere.url.replace("127.0.0.1", "localhost")
        return 301, b"", {"Location": away if request.path == "/moved" else "/moved"}

    feed.server.answer = answer
    assert watch(rig, feed, url=feed.server.url.replace("//", "//me:密%40@")).problems == []
    assert logins == ["Basic bWU65a+GQA=="] * 2
    assert not {"Authorization", "Referer"} & elsewhere.headers[0].keys()


@pytest.mark.parametrize("variable", ["http_proxy", "all_proxy", "ALL_PROXY"])
def test_a_proxy_is_used_unless_no_proxy_says_otherwise(rig, feed, elsewhere, variable):
    os.environ[variable] = elsewhere.url
    assert (watch(rig, feed).problems, len(elsewhere.requests)) == ([], 1)
    os.environ["no_proxy"] = "127.0.0.1"
    assert (rig.tick(60).problems, len(feed.server.requests)) == ([], 1)


@pytest.mark.parametrize("scheme", ["http", "socks5", "socks5h", "nonsense"])
def test_a_proxy_that_is_down_is_not_passed_by_or_quoted(rig, feed, scheme):
    os.environ["ALL_PROXY"] = f"{scheme}://me:hunter2@127.0.0.1:{free_port()}"
    said = watch(rig, feed).said
    assert "cannot fetch from 127.0.0.1" in said and feed.server.requests == []
    assert "hunter2" not in said and SECRET[5:] not in said


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ((302, b"", {"Location": f"/?token={SECRET}"}), "it redirects in a circle"),
        ((302, b"", {"Location": f"file:///{SECRET}"}), "is not valid"),
        ((302, b"", {"Location": f"http://[{SECRET}"}), "is not valid"),
        ((200, b"plain", {"Content-Encoding": "gzip"}), "cannot be unpacked"),
    ],
)
def test_no_failure_quotes_the_url(rig, feed, answer, words):
    feed.instead = answer
    for said in (watch(rig, feed).said, ping.send(feed.options["url"], failing=False)):
        assert words in said and SECRET[5:] not in said


def test_a_redirects_body_is_not_waited_for(rig, feed, elsewhere):
    feed.server.answer = lambda _: (302, b"", {"Location": elsewhere.url, "Content-Length": 2**40})
    assert watch(rig, feed).problems == []


@pytest.mark.parametrize("name", ["feed", "telegram"])
@pytest.mark.parametrize(
    ("status", "after", "seconds"),
    [
        (429, "600", 600),
        (503, formatdate(START + 660, usegmt=True), 600),
        (429, "9" * 30, 24 * 3600),
        (429, "soon", 60),
        (429, "-5", 60),
    ],
)
def test_a_server_gets_the_rest_that_it_asks_for(rig, open_source, name, status, after, seconds):
    source = open_source(name)
    source.server.answer = lambda _: (status, rss("").encode(), {"Retry-After": after})
    assert "is unknown" in watch(rig, source).said
    source.server.answer = source.answer
    if seconds > 60:
        assert "asks for no request before" in rig.tick(seconds - 60).said
    assert len(source.server.requests) == 1
    assert rig.tick(60).problems == []
