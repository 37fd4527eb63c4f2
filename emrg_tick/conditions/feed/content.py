"""An entry's title, date, link and text. They are saved when it is found, since feeds forget."""

from typing import Any

from emrg_tick.conditions.base import Order
from emrg_tick.conditions.texts import from_html
from emrg_tick.model.content import About, Fetched, Message
from emrg_tick.model.reading import handle_of
from emrg_tick.model.words import decoded

# The agent lists each item in its answer, so even one that is only a title takes some room.
_LEAST_SIZE = 500


def said_by(entry: Any, link: str, site: object) -> tuple[str, str, str]:
    """Its feed's name, its title and its text. `entry` is the library's."""
    bodies = entry.get("content") or [entry.get("summary_detail") or {}]
    date = entry.get("published") or dict.get(entry, "updated")
    media = (one.get("href") for one in entry.get("enclosures", ()))
    facts = (("Date", date), ("Author", entry.get("author")), ("Link", link))
    lines = [f"{name}: {value}" for name, value in facts if value]
    lines += (f"Enclosure, which is not given here: {href}" for href in media if href)
    text = "\n\n".join(filter(None, ("\n".join(lines), *map(_as_text, bodies))))
    return decoded(str(site)), _as_text(entry.get("title_detail") or {}), decoded(text)


def _as_text(part: Any) -> str:
    value = str(part.get("value") or "")
    needs_converting = "html" in str(part.get("type")) and ("<" in value or "&" in value)
    return from_html(value) if needs_converting else decoded(value)


def about(site: str, title: str, text: str) -> About:
    message = Message(site, text or "[an entry with no text]", title)
    return About("", message.label, max(message.size, _LEAST_SIZE), saved=message)


def fetch(order: Order) -> Fetched:
    """Nothing is saved of one that was found before the task was given content."""
    unsaved = Message("", "").without("its title and text, which were not saved")
    return Fetched(
        {
            id: saved or unsaved._replace(text=f"Link: {handle_of(id)}")
            for id, saved in order.items.items()
        }
    )
