"""All that a mail program would show of a message, in order. What cannot be given is named."""

import email
from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from email.message import Message as Part
from pathlib import Path
from quopri import decodestring

from bs4.dammit import EncodingDetector

from emrg_tick.conditions.mail.charsets import as_text
from emrg_tick.conditions.mail.headers import Headers, as_words
from emrg_tick.conditions.texts import PICTURE, from_html
from emrg_tick.model.content import MOST_ATTACHMENTS, MOST_CHARACTERS, Attachment, Message
from emrg_tick.model.words import count, is_visible, shorten, some_of

_SHOWN = ("From", "Reply-To", "To", "Cc", "Date", "Subject")
_WHOLE_MAILS = ("message/rfc822", "message/global", "message/news")
_OF_THE_BODY = ("text/plain", "text/html", "text/enriched")
# Of one part's HTML. More would take too long to convert.
_MOST_HTML = 3 * 2**20


def read(data: bytes, path_for: Callable[[str], Path]) -> Message:
    """`path_for` says where an attachment of that name goes."""
    own = Headers(mail := _parse(data))
    reader = _Reader(path_for, own.charset)
    lines = _header_lines(mail, tuple(one for one in _SHOWN if one not in ("From", "Subject")))
    body = reader.text_of(mail)
    text = _joined(lines, body if is_visible(body) else "[a mail with no text]")
    left_out = reader.left_out
    if pictures := body.count(PICTURE):
        left_out.append(f"{count(pictures, 'picture')} within its HTML")
    if names := reader.surplus:
        left_out.append(f"{count(len(names), 'more attachment')}: {some_of(names, most=10)}")
    if (cut := len(text) - MOST_CHARACTERS) > 0:
        left_out.append(f"the last {count(cut, 'character')} of its text")
    files = tuple(reader.attachments)
    return Message(
        own.sender(), text[:MOST_CHARACTERS], own.text("subject"), files, tuple(left_out)
    )


def _parse(data: bytes) -> Part:
    """Each character stands for one byte. The library's newer policy fails on many real mails."""
    return email.message_from_string(data.decode("latin-1"))


def _joined(*texts: str) -> str:
    return "\n\n".join(filter(None, (text.strip("\n") for text in texts)))


def _header_lines(mail: Part, names: tuple[str, ...]) -> str:
    own = Headers(mail)
    values = ((name, own.text(name)) for name in names)
    return "\n".join(f"{name}: {value}" for name, value in values if value)


def _bytes_of(part: Part) -> bytes:
    """The library would take the characters of a part that is not encoded for text."""
    if _encoding_of(part) in ("base64", "quoted-printable", "x-uuencode", "uuencode"):
        data = part.get_payload(decode=True)
        return data if isinstance(data, bytes) else b""
    return str(part.get_payload()).encode("latin-1", "replace")


def _encoding_of(part: Part) -> str:
    """It is written back in its plain form, which is the only one that the library knows."""
    encoding = str(part.get("content-transfer-encoding", "")).strip(' \t\r\n";').lower()
    if encoding:
        part.replace_header("content-transfer-encoding", encoding)
    return encoding


def _name_of(part: Part, charset: str | None) -> str:
    name = part.get_param("filename", header="content-disposition") or part.get_param("name")
    if isinstance(name, tuple):
        return shorten(as_text(name[2].encode("latin-1", "replace"), name[0]), 200)
    return shorten(as_words(name or "", charset), 200)


class _Reader:
    def __init__(self, path_for: Callable[[str], Path], charset: str | None) -> None:
        self._path_for, self._charset = path_for, charset
        self.attachments: list[Attachment] = []
        self.left_out: list[str] = []
        # The names of the attachments that there was no room for.
        self.surplus: list[str] = []

    def text_of(self, part: Part, is_within: bool = False) -> str:
        kind, payload = part.get_content_type(), part.get_payload()
        if not isinstance(payload, list):
            return _joined(_stray_lines(part) if is_within else "", self._leaf(part))
        parts = [one for one in payload if isinstance(one, Part)]
        if kind in _WHOLE_MAILS:
            return _joined(*(self._attached_mail(one, _encoding_of(part)) for one in parts))
        if kind == "multipart/alternative":
            return self._best_of(parts)
        return _joined(*(self.text_of(one, is_within=True) for one in parts))

    def _best_of(self, parts: list[Part]) -> str:
        """The last that says anything, as in a mail program. An invitation is shown beside it."""
        texts, others = list[str](), list[str]()
        for part in parts:
            is_a_body = part.is_multipart() or part.get_content_type() in _OF_THE_BODY
            (texts if is_a_body else others).append(self.text_of(part, is_within=True))
        return _joined(next(filter(is_visible, reversed(texts)), ""), *others)

    def _attached_mail(self, mail: Part, encoding: str) -> str:
        # The standard forbids encoding a whole mail, so the library has not decoded it.
        if encoding == "base64" and not mail.keys():
            with suppress(ValueError):
                mail = _parse(b64decode(f"{mail.get_payload()}=="))
        elif encoding == "quoted-printable":
            with suppress(ValueError):
                mail = _parse(decodestring(mail.as_string(maxheaderlen=0).encode("latin-1")))
        start = f"[An attached mail begins]\n{_header_lines(mail, _SHOWN)}"
        return _joined(start, self.text_of(mail), "[The attached mail ends]")

    def _leaf(self, part: Part) -> str:
        kind, name, data = part.get_content_type(), _name_of(part, self._charset), _bytes_of(part)
        # A multipart whose boundary never comes is read as it is.
        is_text = part.get_content_maintype() in ("text", "multipart", "message")
        is_attached = part.get_content_disposition() == "attachment"
        if not is_text or is_attached or (name and kind != "text/html"):
            charset = part.get_content_charset() if is_text else None
            data = as_text(data, charset).encode() if charset else data
            return self._attach(name or "a file with no name", shorten(as_words(kind), 100), data)
        in_html = EncodingDetector.find_declared_encoding(data, is_html=kind == "text/html")
        text = as_text(data, part.get_content_charset() or in_html).replace("\r\n", "\n")
        if kind != "text/html":
            return text
        if len(text) > _MOST_HTML:
            self.left_out.append(f"its HTML after the first {_MOST_HTML >> 20} MB")
        return from_html(text[:_MOST_HTML])

    def _attach(self, name: str, kind: str, data: bytes) -> str:
        if len(self.attachments) == MOST_ATTACHMENTS:
            self.surplus.append(name)
            return ""
        (path := self._path_for(name)).write_bytes(data)
        self.attachments.append(Attachment(name, kind, path=str(path)))
        return f"[An attachment: {name}]"


def _stray_lines(part: Part) -> str:
    """The fields of a delivery report, and the first lines of a part that has no headers. The
    library takes both for headers."""
    if "content-type" in part:
        return ""
    fields = (one for one in part.items() if not one[0].lower().startswith(("content-", "mime-")))
    return "\n".join(f"{name}: {as_words(str(value))}" for name, value in fields)
