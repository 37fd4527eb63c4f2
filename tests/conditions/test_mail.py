"""The mail condition, against a stand-in or the real Dovecot."""

import os

import pytest

from tests.fakes.servers import Web
from tests.fakes.sources import ARE_REAL, SECRET, stand_in_only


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


@stand_in_only
@pytest.mark.parametrize(
    ("words", "is_held"),
    [
        ("[ALERT] Too many simultaneous connections. (Failure)", False),
        ("[LIMIT] LOGIN Rate limit hit.", False),
        ("[UNAVAILABLE] Temporary authentication failure.", False),
        ("Server Unavailable. 15", False),
        ("[AUTHENTICATIONFAILED] Invalid credentials (Failure)", True),
        ("[ALERT] Application-specific password required", True),
        ("LOGIN failed.", True),
    ],
)
def test_a_login_that_fails_gives_the_servers_words(rig, mail, words, is_held):
    mail.server.refusal = f"NO {words} {SECRET}"
    said = tick(rig, mail).said
    assert f"{words} ***" in said and "b'" not in said
    assert ("app password" in said) is is_held
    mail.server.refusal = None
    assert bool(tick(rig, mail).problems) is is_held


@stand_in_only
@pytest.mark.parametrize(
    "header",
    [
        b"The Boss <BOSS@Example.com>",
        b"A long name\r\n <boss@example.com>",
        b"=?utf-8?B?5byg5LiJ?= <a@",
        b"=?gb2312?B?1cXI/Yas?= <a@example.org>",
        "张三 <a@example.org>".encode("gbk"),
    ],
)
def test_the_sender_is_tested_here_once_for_each_message(rig, mail, header):
    options = {"from": ["boss@example.com", "张三"]}
    tick(rig, mail, **options)
    uid, other = mail.add(), mail.add()
    mail.server.bodies[int(uid)] = b"From: %s\r\n\r\nHello" % header
    for _ in range(3):
        assert tick(rig, mail, **options).problems == []
    assert (rig.batches(), mail.server.asked_for) == ([[uid]], [int(uid), int(other)])


@stand_in_only
def test_a_sender_that_the_server_does_not_give_is_unknown(rig, mail):
    tick(rig, mail, **{"from": "peer"})
    uid = mail.add()
    body = mail.server.bodies.pop(int(uid))
    assert "gave no sender for 1 message" in rig.tick(60).said
    mail.server.bodies[int(uid)] = body
    assert (rig.tick(60).problems, rig.batches()) == ([], [[uid]])
