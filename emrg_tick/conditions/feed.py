"""The feed condition: its items are the entries of RSS or Atom feeds.

A feed's URL may hold a token, so only its host is ever shown, and only a digest is stored.
"""

import re
from collections import Counter
from io import BytesIO
from typing import Any
from urllib.parse import urljoin, urlsplit

from emrg_tick.conditions.base import ItemSource, Request, refuse_past_the_limit
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import Form, Items, Option, Traits, digest, item_id
from emrg_tick.model.words import decoded

# Each header of an answer, with the header of the next request that gives it back.
_CONDITIONAL = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
_END = rb"(?i)</([\w.-]+:)?(rss|feed|rdf)\s*>"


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

    def fetch(self, request: Request, memory: dict[str, Any]) -> Items:
        urls, by_place = request.options["url"], {}
        for number, url in enumerate(urls, 1):
            place = digest(url)
            try:
                memory[place] = _refreshed(url, memory.get(place, {}), request.seconds)
            except Failure as failure:
                which = f"url {number} of {len(urls)}: " if len(urls) > 1 else ""
                raise Failure(f"{which}{failure}") from None
            by_place[place] = tuple(memory[place]["ids"].values())
        return Items(tuple(id for ids in by_place.values() for id in ids), by_place=by_place)


def _refreshed(url: str, known: dict[str, Any], seconds: float) -> dict[str, Any]:
    """What to remember of a feed: its ids, and the headers that ask whether it has changed."""
    from emrg_tick.system import web

    answer, host = web.get(url, seconds, known.get("headers", {})), urlsplit(url).hostname
    if answer.status == 304 and known:
        return known
    if answer.status != 200:
        raise Failure(f"{host} answered with status {answer.status}; check url")
    entries = _entries(answer.body, answer.headers.get("content-type", ""), host)
    headers = {
        ask: answer.headers[name] for name, ask in _CONDITIONAL.items() if name in answer.headers
    }
    return {"headers": headers, **_identified(entries, url, known)}


def _identified(entries: list[Any], url: str, known: dict[str, Any]) -> dict[str, Any]:
    """The id of each entry, and the links that have stood for more than one of them."""
    by_key = {_key(entry, url): entry for entry in entries}
    links = {
        key: digest(f"{url} {entry['link']}")
        for key, entry in by_key.items()
        if entry.get("link") and not entry.get("id")
    }
    were_shared = set(known.get("shared_links", ()))
    uses = Counter(links.values())
    shared = {link for link, number in uses.items() if number > 1 or link in were_shared}
    ids = {}
    for key, entry in by_key.items():
        # A link of its own stands in for an id, so that an edit of the text wakes nothing.
        version = links[key] if key in links and links[key] not in shared else key
        # An entry keeps its id if its link changes, or comes to be shared.
        ids[key] = known.get("ids", {}).get(key) or item_id(_link(entry, url) or version, version)
    return {"ids": ids, "shared_links": sorted(shared)}


def _key(entry: Any, url: str) -> str:
    """Dates are no guide, since entries are back-dated."""
    whole = f"{entry.get('link')} {entry.get('title')} {entry.get('summary')}"
    return digest(f"{url} {entry.get('id') or whole}")


def _entries(body: bytes, content_type: str, host: str | None) -> list[Any]:
    import feedparser

    # Parsing is slow, so too many are refused by a count of their tags.
    refuse_past_the_limit(body.count(b"</item>") + body.count(b"</entry>"), "post")
    # Given bytes, the library would take them for a file's name.
    feed = feedparser.parse(
        BytesIO(body),
        response_headers={"content-type": content_type},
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
    return list(feed.entries)


def _link(entry: Any, url: str) -> str:
    link = str(entry.get("link") or "")[:2000]
    parts = urlsplit(url)
    base = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rpartition('/')[0]}/"
    try:
        return link and decoded(urljoin(base, link))
    except ValueError:
        return decoded(link)
