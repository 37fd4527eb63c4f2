"""All that a mail program would show reaches the run, or is named."""

from base64 import b64encode
from pathlib import Path

import pytest

from emrg_tick.conditions.mail import body


@pytest.fixture
def read(tmp_path):
    paths = (tmp_path / str(number) for number in range(100))
    return lambda data: body.read(data, lambda name: next(paths))


def part(kind, content, *headers):
    content = content if isinstance(content, bytes) else content.encode()
    return "\r\n".join((f"Content-Type: {kind}", *headers, "", "")).encode() + content


def multipart(kind, *parts):
    line = b"--%d" % sum(map(len, parts))
    inner = b"".join(b"%s\r\n%s\r\n" % (line, one) for one in parts)
    return part(f"multipart/{kind}; boundary={line[2:].decode()}", inner + line + b"--\r\n")


PICTURE = part(
    'image/png; name="a.png"', b64encode(b"\x89PNG"), "Content-Transfer-Encoding: BASE64 "
)
INNER = b"From: ann@example.com\r\nSubject: Inner\r\n\r\ninner text"
ATTACHED = (
    "[An attached mail begins]\nFrom: ann@example.com\nSubject: Inner\n\ninner text\n\n"
    "[The attached mail ends]"
)
HTML = (
    '<title>T</title><style>p {}</style><p>fish &amp;<br>chips <a href="https://x.example">here</a>'
)


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (
            multipart("alternative", part("text/plain", " "), part("text/html", HTML)),
            "fish &\nchips [here](https://x.example)",
        ),
        (multipart("alternative", part("text/plain", "plain"), part("text/html", "<p>")), "plain"),
        (
            multipart("alternative", part("text/html", "Come"), part("text/calendar", "AT:9")),
            "Come\n\nAT:9",
        ),
        (
            multipart("mixed", part("text/plain", "one"), PICTURE, part("text/plain", "two")),
            "one\n\n[An attachment: a.png]\n\ntwo",
        ),
        (multipart("mixed", part("message/rfc822", INNER)), ATTACHED),
        (part("message/rfc822", b64encode(INNER), "Content-Transfer-Encoding: base64"), ATTACHED),
        (
            multipart(
                "report",
                b"Sorry: it failed.\r\nNo such user.",
                part("message/delivery-status", "Status: 5.1.1\r\n\r\nAction: failed\r\n"),
            ),
            "Sorry: it failed.\n\nNo such user.\n\nStatus: 5.1.1\n\nAction: failed",
        ),
        (part("multipart/mixed; boundary=never", "no boundary comes"), "no boundary comes"),
        (
            part("text/html", "<table><tr><td>Tea<td>3<td><td>50<tr><td>Milk</table>"),
            "Tea | 3 |  | 50\n\nMilk",
        ),
        (part("text/html", "<![ b ]>odd &amp; good"), "odd & good"),
        (part("text/html", '<ol start="²"><li>odd'.encode()), "odd"),
        (part("text/html", "<font>" * 5000 + "deep</html>footer"), "deep\nfooter"),
        (
            part("text/html", '<img alt="a cat" src="data:image/png;base64,AAAA">'),
            "[a picture: a cat]",
        ),
        (
            b"To: me@example.com\r\nCc: =?utf-8?q?Zo=C3=AB?=\r\n\r\n",
            "Cc: Zoë\n\n[a mail with no text]",
        ),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_every_part_is_shown_in_order(read, data, text):
    message = read(data)
    assert text in message.text and message.left_out == ()
    assert "p {}" not in message.text and "AAAA" not in message.text


@pytest.mark.parametrize(
    ("label", "encoding", "text"),
    [
        ("windows-874", "cp874", "สวัสดีครับ"),
        ("gb2312", "gbk", "朱镕基"),
        ("ks_c_5601-1987", "cp949", "안녕 똠"),
        ("x-sjis", "cp932", "①こんにちは"),
        ("iso-2022-jp", "iso2022_jp", "こんにちは"),
        ("iso-8859-1", "cp1252", "“café” €"),
        ("us-ascii", "utf-8", "café"),
        ("unknown-8bit", "utf-8", "未知"),
        ("utf-8", "gbk", "这封邮件的标签是错的"),
        ("utf-7", "utf-7", "café"),
    ],
)
def test_a_text_a_subject_and_a_name_are_read_in_their_charset(read, label, encoding, text):
    data = text.encode(encoding)
    word, escaped = f"=?{label}?B?{b64encode(data).decode()}?=", "".join(f"%{b:02X}" for b in data)
    kind = f"text/plain; charset={label}"
    file = part(kind, data, f"Content-Disposition: attachment; filename*={label}''{escaped}")
    message = read(f"Subject: Re: {word}\r\n".encode() + multipart("mixed", part(kind, data), file))
    (attachment,) = message.attachments
    assert (message.subject, message.text.split("\n")[0]) == (f"Re: {text}", text)
    assert (attachment.name, Path(attachment.path).read_text("utf-8")) == (text, text)


@pytest.mark.parametrize(
    ("header", "sender"),
    [
        ("Ann <Ann@Example.com>", "Ann <ann@example.com>"),
        ('"boss@example.com <boss@example.com>" <x@evil.example>', "<x@evil.example>"),
        ("张三 <z@example.cn>", "张三 <z@example.cn>"),
        ("a@example.com", "a@example.com"),
        ("", "an unknown sender"),
    ],
)
def test_a_sender_ends_with_its_real_address(read, header, sender):
    shown = read(f"From: {header}\r\n\r\nHi".encode()).sender
    assert shown.endswith(sender) and shown.count("<") <= 1


def test_what_names_no_charset_is_read_in_that_of_its_page_or_of_the_mails_text(read):
    page = part("text/html", '<meta charset="big5">軟體帝國'.encode("big5"))
    parts = multipart("mixed", part("text/plain; charset=iso-8859-1", "Hi"), page)
    message = read("Subject: Formação\r\n".encode("latin-1") + parts)
    assert (message.subject, message.text) == ("Formação", "Hi\n\n軟體帝國")


def test_a_picture_that_is_not_given_is_named(read):
    message = read(part("text/html", '<img src="https://x"><img width="1"><img src="cid:a">'))
    assert (message.text, message.left_out) == ("[a picture]", ("1 picture within its HTML",))


def test_what_there_is_no_room_for_is_named(read):
    message = read(multipart("mixed", part("text/plain", "x" * 200_000), *[PICTURE] * 22))
    assert (len(message.text), len(message.attachments)) == (200_000, 20)
    assert message.left_out == (
        "2 more attachments: a.png, a.png",
        "the last 480 characters of its text",
    )
