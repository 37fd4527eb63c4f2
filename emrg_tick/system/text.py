"""Bytes as text, in the encodings that editors really save."""

import codecs

from emrg_tick.model.value import Value
from emrg_tick.system import files
from emrg_tick.system.faults import failing_as

# What Windows calls "ANSI", in China and in the West.
_GUESSED = ("gb18030", "cp1252")
# Best first.
_ENCODINGS = ("utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", *_GUESSED)
# The library names these without their byte order, which saving the text again needs.
_BY_MARK = {
    codecs.BOM_UTF16_LE: "utf_16_le",
    codecs.BOM_UTF16_BE: "utf_16_be",
    codecs.BOM_UTF32_LE: "utf_32_le",
    codecs.BOM_UTF32_BE: "utf_32_be",
}


class Decoded(Value):
    text: str
    encoding: str = "utf_8"
    # The byte-order mark that the file began with.
    mark: bytes = b""

    @property
    def is_guessed(self) -> bool:
        return self.encoding in _GUESSED

    def encode(self, text: str) -> bytes:
        """Other text, saved the way that this was. Raises UnicodeEncodeError."""
        return self.mark + text.encode(self.encoding)


def read(field: str, path: str) -> Decoded | None:
    """A file of up to 1 MB that a task names in that field. Raises Failure."""
    with failing_as(f"cannot read {field} {path}"):
        return decode(files.read(path, 2**20))


def decode(data: bytes) -> Decoded | None:
    """None if it is text in none of the encodings."""
    return next(iter(readings(data)), None)


def readings(data: bytes) -> list[Decoded]:
    """Every way in which the bytes are valid text, best first."""
    from charset_normalizer import from_bytes
    from charset_normalizer.utils import identify_sig_or_bom

    marked, mark = identify_sig_or_bom(data)
    # They are ranked here. The library ranks by how much a reading is like prose, and so takes
    # valid UTF-8 with a few Chinese words for another encoding.
    matches = from_bytes(
        data,
        cp_isolation=[marked] if marked else list(_ENCODINGS),
        threshold=float("inf"),
        preemptive_behaviour=False,
    )
    return [
        Decoded(str(match).lstrip("\ufeff"), _BY_MARK.get(mark, match.encoding), mark)
        for match in sorted(matches, key=lambda match: _rank(str(match), match.encoding))
    ]


def _rank(text: str, encoding: str) -> tuple[bool, int]:
    """Last comes a reading with the wrong width or byte order, which spoils the ASCII that
    every file here begins with."""
    is_byte_swapped = encoding.startswith("utf_16") and not text[:1].isascii()
    return is_byte_swapped or "\0" in text[:2], _ENCODINGS.index(encoding)
