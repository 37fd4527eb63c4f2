"""Times, amounts and other people's text, put into words that are safe to print."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from datetime import UTC, datetime, tzinfo
from itertools import islice
from urllib.parse import urlsplit

from emrg_tick.model.instants import DAY, Instant

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DOLLARS_ADVICE = "write US dollars above 0, such as 5 or 2.50"
# No length of time that a user gives may be longer.
LONGEST_DURATION = 3650 * DAY
_UNITS = {"d": DAY, "h": 3600, "m": 60, "s": 1}
_SUSPECTS = (
    (r"^[ -]*\t", "a tab in its indentation; use spaces"),
    ("[\uff01-\uff5e\u3001\u3010\u3011]", 'the full-width "{0}"; use ASCII punctuation'),
    ("[\u2018\u2019\u201c\u201d]", "the curly quote {0}; use straight quotes"),
    ("[\u2010-\u2015\u2212]", 'the dash "{0}"; use a hyphen'),
    ("[\u2000-\u200f\u202f\u2060\u3000\ufeff]", "the invisible character U+{1:04X}; remove it"),
    ("^```", "a Markdown code fence; remove it"),
)


def duration(seconds: float) -> str:
    """The two largest units: `45s`, `4h`, `1d 2h`."""
    minutes, seconds = divmod(max(0, round(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d {hours}h" if hours else f"{days}d"
    if hours:
        return f"{hours}h {minutes}m" if minutes else f"{hours}h"
    if minutes:
        return f"{minutes}m {seconds}s" if seconds else f"{minutes}m"
    return f"{seconds}s"


def exact_duration(seconds: float) -> str:
    """Every unit, so that it can be read back: `1d2h5m`."""
    left, words = round(seconds), ""
    for unit, size in _UNITS.items():
        number, left = divmod(left, size)
        words += f"{number}{unit}" if number else ""
    return words or "0m"


def parse_duration(text: str) -> int | None:
    """The seconds in `90s`, `1h 30m` or `2w`; None for any other text."""
    text = "".join(text.lower().split())
    if not re.fullmatch(r"([0-9]{1,9}[wdhms])+", text):
        return None
    sizes = _UNITS | {"w": 7 * DAY}
    return sum(int(number) * sizes[unit] for number, unit in re.findall(r"(\d+)(\w)", text))


def clock(at: Instant, now: Instant, zone: tzinfo | None = None) -> str:
    """A wall time, with as much of the date as a reader at `now` needs."""
    moment = datetime.fromtimestamp(at, zone)
    if moment.date() == datetime.fromtimestamp(now, zone).date():
        return moment.strftime("%H:%M")
    return moment.strftime("%a %H:%M" if abs(at - now) < 3 * DAY else "%Y-%m-%d %H:%M")


def in_full(at: Instant, zone: tzinfo | None = None) -> str:
    return datetime.fromtimestamp(at, UTC).astimezone(zone).strftime("%a %Y-%m-%d %H:%M %z")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def dollars(amount: float) -> str:
    """To the cent, unless that would show something as nothing."""
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


def parse_dollars(text: str) -> float | None:
    """The amount in `5`, `$2.50`, `1,000 USD` or `$5/day`; None for any other text."""
    number = r"[1-9][0-9]{0,2}(?:,[0-9]{3}){1,2}(?:\.[0-9]*)?|[0-9]{1,9}(?:\.[0-9]*)?|\.[0-9]+"
    unit = r"(?: ?(?:us\$|\$|＄|usd|dollars?|美元) ?)?"
    found = re.fullmatch(rf"(?i){unit}({number}){unit}(?: ?(?:/|a|per) ?day)?", text)
    return float(found[1].replace(",", "")) if found else None


def is_url(text: str, scheme: str) -> bool:
    """Whether it names a host, under that scheme or its secure form."""
    try:
        url = urlsplit(text)
        has_address = bool(url.hostname) and url.port != 0
    except ValueError:
        return False
    return has_address and url.scheme in (scheme, scheme + "s")


def some_of(names: Collection[str], most: int, of: int | None = None) -> str:
    """The first few: `a, b and 3 more`. `of` is their number, if `names` are not all of them."""
    shown, number = list(islice(names, most)), len(names) if of is None else of
    more = f" and {number - len(shown):,} more" if shown and number > len(shown) else ""
    return ", ".join(shown) + more


def nearest_first(typed: str, names: Sequence[str]) -> str:
    """A few of the names, for one who has typed none of them."""
    from difflib import get_close_matches

    nearest = get_close_matches(typed[:64], names, n=1) if len(names) > 8 else []
    return some_of(dict.fromkeys([*nearest, *names]), most=8)


def put_off(why: str) -> str:
    """A gate's reason has these words already, with its time."""
    return why if why.startswith("put off") else f"put off: {why}"


def shorten(text: str, most: int = 300) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def bare_words(line: str) -> str:
    """A closing line without its case, Markdown emphasis and closing punctuation."""
    unmarked = re.sub(r"[*_`]", "", line).rstrip(".!。！… \t")
    return " ".join(unmarked.casefold().split())


def cause(error: BaseException) -> str:
    """What went wrong, without Python's decoration."""
    return getattr(error, "strerror", None) or str(error) or type(error).__name__


def decoded(text: str) -> str:
    """Arguments and paths as the UTF-8 that they are, when the locale could not read them."""
    try:
        return text.encode("utf-8", "surrogateescape").decode("utf-8", "replace")
    except UnicodeEncodeError:
        return text.encode("utf-8", "replace").decode()


def plain(text: str, keep: str = "") -> str:
    """Spell out control and invisible characters, so that a terminal shows and never obeys."""
    if text.isprintable():
        return text
    return "".join(
        char if char.isprintable() or char in keep + "\u3000" else ascii(char)[1:-1]
        for char in decoded(text)
    )


def is_visible(text: str) -> bool:
    """Whether a reader would see anything. Some letters and marks are blank too."""
    blank = "\u115f\u1160\u2800\u3164\uffa0"
    return any(unicodedata.category(char)[0] in "LNPS" and char not in blank for char in text)


def lookalike(line: str) -> str | None:
    """Words for the first such character on a line, with the cure."""
    for pattern, words in _SUSPECTS:
        if found := re.search(pattern, line):
            return words.format(found[0], ord(found[0][0]))
    return None


def dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
