"""Characters that editors and chats put in, which look right to a person and wrong to a parser."""

import re

_SUSPECTS = (
    (r"^[ -]*\t", "a tab in its indentation; use spaces"),
    ("[\uff01-\uff5e\u3001\u3010\u3011]", 'the full-width "{0}"; use ASCII punctuation'),
    ("[\u2018\u2019\u201c\u201d]", "the curly quote {0}; use straight quotes"),
    ("[\u2010-\u2015\u2212]", 'the dash "{0}"; use a hyphen'),
    ("[\u2000-\u200f\u202f\u2060\u3000\ufeff]", "the invisible character U+{1:04X}; remove it"),
    ("^```", "a Markdown code fence; remove it"),
)


def lookalike(line: str) -> str | None:
    """Words for the first such character on a line, with the cure."""
    for pattern, words in _SUSPECTS:
        if found := re.search(pattern, line):
            return words.format(found[0], ord(found[0][0]))
    return None
