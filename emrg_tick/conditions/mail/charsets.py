"""The bytes of a mail as text."""

from contextlib import suppress

import webencodings

from emrg_tick.model.words import decoded
from emrg_tick.system import text


def as_text(data: bytes, label: str | None = None) -> str:
    """A label means what it means in a browser, so `gb2312` covers all of GBK. One that is
    missing, unknown or wrong leaves it to the bytes."""
    label = (label or "ascii").partition("*")[0]
    known = webencodings.lookup(label)
    names = [known.codec_info.name, label] if known else [label]
    if known and known.name == "windows-1252":
        # Any bytes are valid in this one, and many programs name it whatever they send.
        names = ["utf-8"] if "ascii" in label.lower() else ["utf-8", *names]
    for name in names:
        with suppress(LookupError, ValueError):
            return decoded(data.decode(name))
    with suppress(UnicodeError):
        return data.decode("utf-8")
    if known and known.name not in ("windows-1252", "replacement"):
        damaged = data.decode(known.codec_info.name, "replace")
        # A few bad bytes do not make the label wrong.
        if damaged.count("\ufffd") * 10 < len(data.translate(None, bytes(range(128)))):
            return decoded(damaged)
    return found.text if (found := text.decode(data)) else data.decode("latin-1")
