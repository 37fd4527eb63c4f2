"""What both runners do with an agent's answer: test it against `confirm`, and quote it."""

import json
import re
from collections.abc import Collection
from urllib.parse import quote

from emrg_tick.model.words import bare_words, decoded, shorten

UNCONFIRMED = "its answer does not end in"
_MAX_QUOTE = 200
# A shorter value, such as the 1 of DEBUG=1, is masked only where it is a word of its own.
_SHORT_SECRET = 6
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


def confirms(answer: str, confirm: str) -> bool:
    return bare_words(last_line(answer)) == bare_words(confirm)


def unconfirmed(confirm: str) -> str:
    return f'{UNCONFIRMED} "{confirm}"'


def last_line(text: str) -> str:
    """The last line that a terminal would show. A progress bar ends its lines with a return."""
    lines = _COLOUR.sub("", text).strip().replace("\r", "\n")
    return lines.rpartition("\n")[2].strip()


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
