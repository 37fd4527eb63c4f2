"""Text on its way in from a source, and on its way out in a reply."""

import re
import warnings

from emrg_tick.model.words import decoded, is_visible

REPEAT = "(This may be a repeat.)\n"
_NOT_SHOWN = ("script", "style", "template", "title")


def from_html(html: str) -> str:
    """What a reader would see, with the targets of links. A picture becomes its description."""
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    with warnings.catch_warnings(action="ignore"):
        page = BeautifulSoup(html, "html.parser")
    for element in page(_NOT_SHOWN):
        element.extract()
    for picture in page("img"):
        words = " ".join(str(picture.get("alt") or "").split())
        picture.insert_before(f"[a picture: {words}]" if words else "")
        picture.unwrap()
    # Tables mostly lay a page out, so each cell becomes a part of a plain line.
    for element in page(("table", "tbody", "thead", "tfoot", "tr")):
        element.name = "div"
    for cell in page(("td", "th")):
        cell.name = "span"
        cell.append(" ")
    converter = MarkdownConverter(escape_asterisks=False, escape_underscores=False)
    try:
        text = converter.convert_soup(page)
    except RecursionError:
        text = page.get_text("\n")
    return decoded(re.sub(r"\n{3,}", "\n\n", "\n".join(map(str.rstrip, text.split("\n")))).strip())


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
