"""Text as editors and chats really leave it: its encoding and its look-alike characters."""

import codecs
import re

# UTF-32's mark begins with UTF-16's, so the order matters.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
# What Windows calls "ANSI", in China and in the West.
LEGACY = ("gb18030", "cp1252")

_SUSPECTS = (
    (r"^[ -]*\t", "a tab in its indentation; use spaces"),
    ("[\uff01-\uff5e\u3001\u3010\u3011]", 'the full-width "{0}"; use ASCII punctuation'),
    ("[\u2018\u2019\u201c\u201d]", "the curly quote {0}; use straight quotes"),
    ("[\u2010-\u2015\u2212]", 'the dash "{0}"; use a hyphen'),
    ("[\u2000-\u200f\u202f\u2060\u3000\ufeff]", "the invisible character U+{1:04X}; remove it"),
    ("^```", "a Markdown code fence; remove it"),
)


def sniff(head: bytes) -> str:
    """The Unicode encoding of a file that begins so. Decoding with it keeps any mark."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    if len(head) > 1 and head[:2].count(0) == 1:
        return "utf-16-le" if head[0] else "utf-16-be"
    return "utf-8"


def suspect(line: str) -> str | None:
    """What on this line looks right to a person and wrong to a parser."""
    for pattern, words in _SUSPECTS:
        if found := re.search(pattern, line):
            return words.format(found[0], ord(found[0][0]))
    return None
