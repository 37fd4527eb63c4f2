"""What both runners do with an agent's answer: test it against `confirm`, quote and keep it."""

import json
import re
from collections.abc import Collection
from urllib.parse import quote

from emrg_tick.model.words import bare_words, decoded, shorten

_MAX_QUOTE = 200
# The most bytes of an answer that are kept, and that `on_success` is given.
MAX_KEPT = 2**16
MAX_DELIVERED = 2**20
# A shorter secret, such as a PIN, is masked only where it is a word of its own.
_SHORT_SECRET = 6
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


def confirms(answer: str, confirm: str) -> bool:
    return bare_words(last_line(answer)) == bare_words(confirm)


def unconfirmed(confirm: str) -> str:
    return f'its answer does not end in "{confirm}"'


def last_line(text: str) -> str:
    """The last line that a terminal would show. A progress bar ends its lines with a return."""
    lines = _COLOUR.sub("", text).strip().replace("\r", "\n")
    return lines.rpartition("\n")[2].strip()


def without_confirm(answer: str, confirm: str | None) -> str:
    if not confirm or not confirms(answer, confirm):
        return answer
    lines = answer.splitlines(keepends=True)
    while not last_line(lines.pop()):
        continue
    return "".join(lines)


def end_of(answer: str, most: int, secrets: Collection[str] = ()) -> str:
    """At most so many bytes of the answer, masked before they are cut."""
    data = decoded(mask(answer, secrets)).rstrip().encode()
    return (data if len(data) <= most else b"..." + data[3 - most :]).decode("utf-8", "ignore")


def mask(text: str, secrets: Collection[str]) -> str:
    """Hide each value, each line of one, and the forms that JSON and URLs give them."""
    parts = {line.strip() for secret in secrets for line in secret.splitlines()} - {""}
    forms = {form for part in parts for form in (part, json.dumps(part)[1:-1], quote(part, ""))}
    patterns = [
        re.escape(form) if len(form) >= _SHORT_SECRET else rf"(?<!\w){re.escape(form)}(?!\w)"
        for form in sorted(forms, key=len, reverse=True)
    ]
    return re.sub("|".join(patterns), "***", text) if patterns else text


def quoted(text: str, secrets: Collection[str] = ()) -> str:
    # Masked before it is cut, or the cut could leave half of a secret.
    masked = mask(text, secrets)
    return shorten(" ".join(decoded(masked[: 10 * _MAX_QUOTE]).split()), _MAX_QUOTE)
