"""The feed condition: its items are the entries of RSS or Atom feeds.

A feed's URL may hold a token, so only its host is ever shown, and only a digest is stored.
"""

import re
import time
from collections import Counter
from functools import partial
from io import BytesIO
from typing import Any, NamedTuple
from urllib.parse import urljoin, urlsplit

from emrg_tick.conditions.base import (
    MOST_MEMORY,
    ItemSource,
    Order,
    Request,
    ask_server,
    refuse_past_the_limit,
    wants_content,
)
from emrg_tick.conditions.checks import apart
from emrg_tick.model.content import Fetched
from emrg_tick.model.instants import DAY
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import Form, Items, Option, Traits, digest, item_id
from emrg_tick.model.words import decoded, some_of

# Each header of an answer, with the header of the next request that gives it back.
_CONDITIONAL = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
_END = rb"(?i)</([\w.-]+:)?(rss|feed|rdf)\s*>"
# What a link keeps when its site moves, or its tracking changes.
_NOT_OF_THE_PAGE = r"^\w+://[^/]*|[?&]utm_[^&#]*"


class _Entry(NamedTuple):
    link: str
    # What it can be known by, best first: its guid and link if it has them, its text, its likeness.
    names: tuple[str, ...]
    # Its page, text and date, which stay the same when guids are made anew.
    likeness: str
    # Its key in a memory that has no "alike", as release 0.2 wrote it.
    older_key: str
    # As `content.said_by` gives it, if a task is given content.
    said: tuple[str, ...] = ()


class _Download(NamedTuple):
    url: str
    # Where it came from, after any redirects.
    final_url: str
    content_type: str
    body: bytes
    wants_content: bool


class Feed(ItemSource):
    traits = Traits(
        "post",
        slow=True,
        options=(
            Option(
                "url", Form.URL, "https://example.com/feed.atom", is_many=True, is_required=True
            ),
        ),
    )
    link = "feed"
    most_memory = MOST_MEMORY
    libraries = ("emrg_tick.system.web", "feedparser")

    def fetch(self, request: Request, memory: dict[str, Any]) -> Items:
        urls, by_place, faults = request.options["url"], {}, []
        said: dict[str, list[str]] = {}
        deadline = time.monotonic() + request.seconds
        parses_in_a_child = self.can_hang and len(urls) > 1
        for number, url in enumerate(urls, 1):
            known, left = memory.setdefault(digest(url), {}), deadline - time.monotonic()
            try:
                # One that hangs leaves half of the time to those after it.
                seconds = left / (1 + (url != urls[-1]))
                _refresh(url, known, request._replace(seconds=seconds), parses_in_a_child)
                by_place[digest(url)] = tuple(dict.fromkeys(known["ids"].values()))
                said |= known.get("said", {})
            except Failure as failure:
                which = f"url {number} of {len(urls)}: " if len(urls) > 1 else ""
                faults.append(f"{which}{failure}")
        warning = some_of(faults, most=3)
        if not by_place:
            raise Failure(warning)
        ids = tuple(id for ids in by_place.values() for id in ids)
        items = Items(ids, by_place=by_place, warning=warning, unread=("",) if faults else ())
        if not wants_content(request):
            return items
        from emrg_tick.conditions.feed.content import about

        return items._replace(about={id: about(*one) for id, one in said.items()})

    def content(self, request: Request, order: Order) -> Fetched:
        from emrg_tick.conditions.feed.content import fetch

        return fetch(order)


def _refresh(url: str, known: dict[str, Any], request: Request, parses_in_a_child: bool) -> None:
    """Some servers answer 304 whatever has changed, so once a day the whole feed is asked for."""
    is_recent = 0 <= request.now - known.get("fetched", 0) < DAY
    lacks_content = wants_content(request) and "said" not in known
    headers = known["headers"] if is_recent and not lacks_content else {}
    host = urlsplit(url).hostname
    deadline = time.monotonic() + request.seconds
    with ask_server(url, request, known, headers) as answer:
        if answer.status == 304 and headers:
            return
        if answer.status != 200:
            cure = "; check url" if answer.status < 500 and answer.status != 429 else ""
            raise Failure(f"{host} answered with status {answer.status}{cure}")
        content_type = answer.headers.get("content-type", "")
        body = answer.body.read()
    parse = partial(
        _entries, _Download(url, answer.url, content_type, body, wants_content(request))
    )
    # A feed that the parser cannot finish must not cost the other feeds of a list their turn.
    entries = apart(parse, deadline - time.monotonic()) if parses_in_a_child else parse()
    ask_with = {ask: answer.headers[n] for n, ask in _CONDITIONAL.items() if n in answer.headers}
    known.update(_identified(entries, known), headers=ask_with, fetched=request.now)
    if not wants_content(request):
        del known["said"]


def _entries(download: _Download) -> list[_Entry]:
    feed = _parse(download)
    entries = {_entry(one, download): one for one in feed.entries}
    if not download.wants_content:
        return list(entries)
    from emrg_tick.conditions.feed.content import said_by

    site = feed.feed.get("title") or urlsplit(download.url).hostname
    return [own._replace(said=said_by(one, own.link, site)) for own, one in entries.items()]


def _identified(entries: list[_Entry], known: dict[str, Any]) -> dict[str, Any]:
    """The id of each entry. A name that has stood for two entries is never trusted again."""
    uses = Counter(name for entry in entries for name in entry.names)
    were_shared = {*known.get("shared_links", ()), *known.get("shared", ())}
    shared = {name for name, number in uses.items() if number > 1 or name in were_shared}
    by_name, by_likeness = known.get("ids", {}), known.get("alike", {})
    alike = {
        entry.likeness: by_likeness.get(entry.likeness)
        for entry in entries
        if entry.likeness not in shared
    }
    ids, said, claimed = {}, {}, set(alike.values())
    for entry in entries:
        name = next((name for name in entry.names if name not in shared), entry.names[0])
        if not (id := alike.get(entry.likeness)):
            id = by_name.get(name if "alike" in known else entry.older_key)
            id = id or item_id(entry.link or name, name)
            if id in claimed:
                # Its guid was another entry's, as in a feed that numbers them from the top.
                id = item_id(entry.link or name, entry.likeness)
        ids[name], said[id] = id, list(entry.said)
        if entry.likeness in alike:
            alike[entry.likeness] = id
    # A feed that is empty for a moment must not make its entries look new.
    return {"ids": ids, "alike": alike or by_likeness, "shared": sorted(shared), "said": said}


def _entry(entry: Any, download: _Download) -> _Entry:
    url, guid, link = download.url, entry.get("id"), entry.get("link")
    text = f"{entry.get('title')} {entry.get('summary')}"
    page = re.sub(_NOT_OF_THE_PAGE, "", link or "")
    likeness = digest(f"{url} {page} {text} {entry.get('published') or dict.get(entry, 'updated')}")
    by_guid, by_link, by_text = (digest(f"{url} {name}") for name in (guid, link, f"{link} {text}"))
    names = [*([by_guid] if guid else []), *([by_link] if link else []), by_text, likeness]
    return _Entry(
        _whole_link(str(link or "")[:2000], download.final_url),
        tuple(dict.fromkeys(names)),
        likeness,
        by_guid if guid else by_text,
    )


def _parse(download: _Download) -> Any:
    import feedparser

    body, host = download.body, urlsplit(download.url).hostname
    # Parsing is slow, so too many are refused by a count of their tags.
    refuse_past_the_limit(body.count(b"</item>") + body.count(b"</entry>"), "post")
    # Given bytes, the library would take them for a file's name.
    feed = feedparser.parse(
        BytesIO(body),
        response_headers={"content-type": download.content_type},
        sanitize_html=False,
        resolve_relative_uris=False,
    )
    if not feed.get("version"):
        raise Failure(f"what {host} sent is not an RSS or Atom feed; check url")
    # Many feeds are not well-formed, and can be read all the same if they are whole.
    is_malformed = feed.bozo and not isinstance(
        feed.bozo_exception, feedparser.ThingsNobodyCaresAboutButMe
    )
    if is_malformed and not re.search(_END, body[-4096:].replace(b"\0", b"")):
        raise Failure(f"the feed from {host} is cut off")
    return feed


def _whole_link(link: str, url: str) -> str:
    """Neither the query nor the last part of the feed's URL goes into it."""
    parts = urlsplit(url)
    base = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rpartition('/')[0]}/"
    try:
        return link and decoded(urljoin(base, link))
    except ValueError:
        return decoded(link)
