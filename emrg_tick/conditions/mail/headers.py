"""What a mail's headers tell: who wrote it, its conversation, and whether it takes a reply."""

import re
from collections.abc import Collection
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.parser import HeaderParser

from emrg_tick.conditions.mail.charsets import as_text
from emrg_tick.model.reading import Options, digest

# Together these identify a message, even one whose Message-ID is missing or used twice.
IDENTIFYING = ("message-id", "from", "date", "subject")
_OF_A_LIST = ("list-id", "list-post", "list-unsubscribe")
_OF_A_ROBOT = ("x-autoreply", "x-autorespond")
# What a task that is given content needs too.
DESCRIBING = (
    *("reply-to", "references", "in-reply-to", "return-path", "content-type"),
    *("auto-submitted", "precedence", *_OF_A_ROBOT, *_OF_A_LIST),
)
BOUNCE = "a bounce"
# Where a From header can have any text: quotes, encoded words, and comments with none inside.
_FREE_TEXT = re.compile(r'"(?:[^"\\]|\\.)*"|=\?[^?\s]+\?[bBqQ]\?[^?\s]*\?=|\((?:[^()\\]|\\.)*\)')
# A word that is encoded. One that a sender has cut in the middle of a letter is joined again.
_ENCODED = r"=\?[^?\s]+\?[bBqQ]\?[^?]*\?="


class Headers:
    """Each character of a raw value stands for one byte, since a header may be in any encoding."""

    def __init__(self, message: Message) -> None:
        self._message = message
        # For bytes whose own is not named. A mail program takes that of the text.
        self.charset = next(filter(None, message.get_charsets()), None)

    @classmethod
    def of(cls, data: bytes) -> "Headers":
        head = re.split(rb"\r?\n\r?\n", data[: 2**20], maxsplit=1)[0]
        return cls(HeaderParser().parsestr(head.decode("latin-1")))

    def raw(self, name: str) -> str:
        return str(self._message.get(name, ""))

    def text(self, name: str) -> str:
        return as_words(self.raw(name), self.charset)

    def addresses(self, name: str) -> list[str]:
        """Never the display name, which can look like an address.

        The standard parser finds none in common headers such as `a@example.com <a@example.com>`.
        """
        written, changes = " ".join(as_text(self.raw(name).encode("latin-1")).split()), 1
        while changes:
            written, changes = _FREE_TEXT.subn(" ", written)
        # What is left of the address of `"a b"@example.com` still has its domain.
        found = re.findall(r"<([^<>]*)>", written)[-1:] or re.split(r"[\s,;:]+", written)
        return [address.strip() for address in found if address.count("@") == 1]

    def address(self, name: str) -> str:
        return normalised(next(iter(self.addresses(name)), ""))

    def message_ids(self, name: str) -> list[str]:
        return re.findall(r"<[!-;=?-~]{1,250}>", self.raw(name))

    def identity(self) -> int:
        """A digest, as a stamp. Spaces are left out, since a server may fold a header anew."""
        return int(digest(ascii(["".join(self.raw(one).split()) for one in IDENTIFYING]))[:15], 16)

    def sender(self) -> str:
        """It ends with the address that a reply would go to, whatever its name looks like."""
        address, shown = self.address("from"), self.text("from")
        name = re.sub(r'[<>"]', "", re.sub(r"<[^<>]*>[^<>]*$", "", shown)).strip()[:60]
        if not address:
            return name or "an unknown sender"
        return f"{name} <{address}>" if name and normalised(name) != address else address

    def other_reply_to(self) -> str:
        """Empty unless it differs from the sender's address."""
        return "" if (one := self.address("reply-to")) == self.address("from") else one

    def conversation(self) -> str:
        """One thread with one From and one Reply-To, so that a form's customers stay apart."""
        ids = (self.message_ids(name) for name in ("references", "in-reply-to", "message-id"))
        root = next(filter(None, ids), [str(self.identity())])[0]
        thread = digest(f"{root} {self.other_reply_to()}")[:12]
        return f"{self.address('from')[:100] or 'unknown'}/{thread}"

    def is_from(self, wanted: Collection[str]) -> bool:
        senders = map(normalised, self.addresses("from"))
        return any(one in wanted or one.rpartition("@")[2] in wanted for one in senders)

    def is_of_a_list_in(self, wanted: Collection[str]) -> bool:
        """Only a whole address names a list."""
        posting = re.findall(r"<mailto:([^<>?]+)", self.raw("list-post"))
        named = [one.replace(".", "@", 1) for one in re.findall(r"<([^<>]+)>", self.raw("list-id"))]
        return any(normalised(one) in wanted for one in (*posting, *named))

    def why_no_reply(self, own_address: str, wanted: Collection[str]) -> str:
        """As RFC 3834 has it. Empty for mail that a person has written to the account."""
        sender, precedence = self.address("from"), self.raw("precedence").strip().lower()
        name = sender.partition("@")[0]
        is_a_report = self._message.get_content_type() == "multipart/report"
        has_no_return = self.raw("return-path").strip() == "<>"
        if name == "mailer-daemon" or (
            is_a_report and "delivery-status" in self.raw("content-type")
        ):
            return BOUNCE
        if sender and sender == own_address and not self.other_reply_to():
            return "your own"
        is_stamped = self.raw("auto-submitted").partition(";")[0].strip().lower() not in ("", "no")
        is_unread = (
            re.fullmatch(r"(do[-_.]?)?not?[-_.]?reply.*", name) and not self.other_reply_to()
        )
        signs = (is_stamped, is_unread, is_a_report, has_no_return, *map(self.raw, _OF_A_ROBOT))
        if any(signs) or precedence in ("junk", "auto_reply"):
            return "automatic"
        is_of_a_list = precedence in ("bulk", "list") or any(map(self.raw, _OF_A_LIST))
        is_named = sender in wanted or self.is_of_a_list_in(wanted)
        return "from a mailing list" if is_of_a_list and not is_named else ""

    def has_failed_dmarc(self) -> bool:
        results = map(str, self._message.get_all("authentication-results", ()))
        return any(re.search(r"(?i)\bdmarc\s*=\s*fail", one) for one in results)


def as_words(raw: str, charset: str | None = None) -> str:
    """A header's value on one line. `charset` is for bytes that are not within an encoded word."""

    def decode(found: re.Match[str]) -> str:
        with suppress(HeaderParseError, ValueError):
            parts = decode_header(found[0])
            return "".join(
                as_text(one, own) if isinstance(one, bytes) else one for one, own in parts
            )
        return found[0]

    line = " ".join(as_text(raw.encode("latin-1", "replace"), charset).split())
    return " ".join(re.sub(f"{_ENCODED}( ?{_ENCODED})*", decode, line).split())


def normalised(address: str) -> str:
    """In lower case, and with its domain in ASCII, as most headers have it."""
    local, at, domain = address.lower().rpartition("@")
    with suppress(UnicodeError):
        domain = domain.encode("idna").decode() if len(domain) < 256 else domain
    return local + at + domain


def wanted_senders(options: Options) -> set[str]:
    """Empty if any sender counts."""
    return {normalised(one).removeprefix("@") for one in options.get("from", ())} - {"anyone"}


def own_address(options: Options) -> str:
    """Empty if the options do not tell."""
    address = options.get("address", options["user"])
    return normalised(address) if "@" in address else ""
