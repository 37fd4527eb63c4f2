"""The mail condition, against a stand-in or the real Dovecot."""

import os

import pytest

from tests.fakes.servers import Web
from tests.fakes.sources import ARE_REAL, SECRET

stand_in_only = pytest.mark.skipif(ARE_REAL, reason="it looks inside the stand-in")


@pytest.fixture
def mail(open_source):
    return open_source("mail")


def tick(rig, mail, after=60, **options):
    rig.task(f"interval: never, when: {{{mail.when(**options)}}}, run: x")
    return rig.tick(after)


def test_reading_changes_nothing(rig, mail):
    tick(rig, mail)
    uid = mail.add()
    assert tick(rig, mail)["inbox"]["causes"] == ["mail"]
    if ARE_REAL:
        assert mail.server.flags() == {int(uid): (b"\\Recent",)}
    else:
        assert set(mail.server.requests) == {
            "CAPABILITY",
            "LOGIN",
            "ID",
            "EXAMINE",
            "UID",
            "LOGOUT",
        }


def test_a_chinese_folder_and_a_list_of_senders(rig, mail):
    options = {"folder": "客户 来信", "from": ["boss@example.com", "张三"]}
    mail.add(folder="客户 来信")
    tick(rig, mail, **options)
    mail.add("boss@example.com")
    uids = [
        mail.add(sender, "客户 来信")
        for sender in ("boss@example.com", "other@example.com", "张三")
    ]
    tick(rig, mail, **options)
    assert rig.scripted.runs["inbox"][0].items == {"mail": (uids[0], uids[2])}


def test_thousands_unread_wake_nothing_and_one_more_does(rig, mail):
    mail.add(number=3000)
    assert "3,000 earlier messages" in tick(rig, mail)["inbox"]["conditions"]["mail"]["reason"]
    uid = mail.add()
    for _ in range(3):
        tick(rig, mail)
    assert [run.items for run in rig.scripted.runs["inbox"]] == [{"mail": (uid,)}]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"ca_file": None}, "the certificate of localhost is not trusted"),
        ({"ca_file": "secret"}, "cannot use ca_file"),
        ({"folder": "Inbx"}, "there are: INBOX"),
        ({"password_file": "none"}, "cannot read password_file"),
        ({"password_file": "two"}, "must hold one line"),
    ],
)
def test_each_failure_is_unknown_and_names_its_cause(rig, mail, options, words):
    (rig.home / "two").write_text("me\nsecret")
    assert words in tick(rig, mail, **options).said


def test_a_port_with_no_tls_or_no_server_is_unknown(rig, mail):
    plain = Web(lambda request: (200, b"", {}))
    plain.server.RequestHandlerClass = lambda connection, *_: connection.sendall(
        b"* OK ready\r\n" * 9
    )
    assert "mail is unknown" in tick(rig, mail, port=plain.port).said
    plain.close()
    assert "cannot read the mail at localhost" in tick(rig, mail, port=plain.port).said


def test_a_refused_login_is_tried_hourly_or_when_the_password_changes(rig, mail):
    mail.secret_file.write_text("wrong")
    assert "refused the login of me" in tick(rig, mail, after=0).said
    saved = mail.secret_file.stat().st_mtime_ns
    mail.secret_file.write_bytes(f"{SECRET}\r\n".encode("utf-16"))
    os.utime(mail.secret_file, ns=(0, saved))
    assert "tried again at 01:00" in tick(rig, mail, after=3540).said
    assert tick(rig, mail).problems == []
    mail.secret_file.write_text("wrong")
    assert tick(rig, mail).problems
    mail.secret_file.write_text(SECRET)
    os.utime(mail.secret_file, (0, 1))
    assert tick(rig, mail).problems == []


@stand_in_only
def test_a_password_that_is_not_ascii_works(rig, mail):
    mail.server.password = "pässword"
    mail.secret_file.write_text("pässword", "utf-8")
    assert tick(rig, mail).problems == []


@stand_in_only
def test_a_new_uidvalidity_is_a_warm_up_that_is_reported(rig, mail):
    tick(rig, mail)
    mail.add()
    mail.server.validity = 2
    assert "numbered its items anew, so a warm-up passed over 1 message" in tick(rig, mail).said
    mail.add()
    assert (tick(rig, mail).problems, rig.starts()) == ([], [180])


def test_another_password_file_keeps_the_inbox(rig, mail):
    tick(rig, mail)
    mail.add()
    mail.secret_file.rename(rig.home / "moved")
    assert tick(rig, mail, password_file="moved")["inbox"]["causes"] == ["mail"]
