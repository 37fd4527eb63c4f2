"""Text on its way in from a source, and on its way out in a reply."""

import re
import warnings
from html import unescape
from typing import Any

from emrg_tick.model.words import decoded, is_visible

REPEAT = "(This may be a repeat.)\n"
# What stands for a picture that has no description.
PICTURE = "[a picture]"
_NOT_SHOWN = ("script", "style", "template", "title")


def from_html(html: str) -> str:
    """What a reader would see, with the targets of links. A picture becomes its description."""
    from bs4 import BeautifulSoup, ParserRejectedMarkup

    try:
        with warnings.catch_warnings(action="ignore"):
            text = _as_text(BeautifulSoup(html, "html.parser"))
    except ParserRejectedMarkup:
        text = unescape(re.sub(r"<[^<>]*>", "\n", html))
    lines = (line.rstrip(" |\t\xa0\r") for line in text.split("\n"))
    return decoded(re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip())


def _as_text(page: Any) -> str:
    from markdownify import MarkdownConverter

    for element in page(_NOT_SHOWN):
        element.extract()
    for picture in page("img"):
        picture.insert_before(_in_words(picture))
        picture.unwrap()
    # Tables mostly lay a page out, so each row becomes a plain line.
    for cell in page(("td", "th")):
        # One that is never closed has the next within it.
        is_first = cell.parent.name == "tr" and not cell.find_previous_sibling()
        cell.insert_before("" if is_first else " | ")
        cell.name = "span"
    for element in page(("table", "tbody", "thead", "tfoot", "tr")):
        element.name = "div"
    try:
        return MarkdownConverter(escape_asterisks=False, escape_underscores=False).convert_soup(
            page
        )
    except (RecursionError, ValueError):
        return str(page.get_text("\n"))


def _in_words(picture: Any) -> str:
    if words := " ".join(str(picture.get("alt") or "").split()):
        return f"[a picture: {words}]"
    is_a_dot = picture.get("width") in ("0", "1") or picture.get("height") in ("0", "1")
    is_attached = str(picture.get("src")).startswith("cid:")
    return "" if is_a_dot or is_attached else PICTURE


def units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def split(text: str, most: int) -> list[str]:
    """Into parts of so many UTF-16 units, at a line's end or a space where there is one. A part
    that is blank is left out, since services refuse it."""
    parts = []
    while text:
        start = text[:most].encode("utf-16-le")[: 2 * most]
        end = len(fitting := start.decode("utf-16-le", "ignore"))
        if end < len(text):
            breaks = (fitting.rfind(mark, end // 2) + 1 for mark in ("\n", " "))
            end = next(filter(None, breaks), end)
        parts.append(text[:end])
        text = text[end:]
    return list(filter(is_visible, parts))
