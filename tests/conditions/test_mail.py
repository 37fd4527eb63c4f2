"""The mail condition, against a stand-in or the real Dovecot."""

import os
from types import SimpleNamespace

import pytest

from emrg_tick.model.inbox import Status
from tests.fakes.servers import USERS, Web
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
    options = {"folder": "客户 来信", "from": ["boss@example.com", "example.cn"]}
    mail.add(folder="客户 来信")
    tick(rig, mail, **options)
    mail.add("boss@example.com")
    uids = [
        mail.add(sender, "客户 来信")
        for sender in ("boss@example.com", "other@example.com", "张三 <z@example.cn>")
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
        ({"folder": "Inbx"}, "INBOX"),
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


@pytest.mark.parametrize("user", USERS)
def test_a_user_with_a_space_or_a_quote_logs_in(rig, mail, user):
    assert tick(rig, mail, user=user)["inbox"]["conditions"]["mail"]["verdict"] == "absent"


@pytest.fixture
def shifted(rig, mail):
    """UID 1 has been read, so that a renumbering lowers every other UID by one."""
    rig.task(f"interval: never, items: 1, when: {{{mail.when()}}}, run: x")
    mail.remove(mail.add())
    return mail


@pytest.mark.parametrize(
    "header",
    [None, "X-None: 1", "Message-ID: <same@example.com>"],
    ids=["own Message-ID", "none", "repeated"],
)
def test_after_a_renumbering_waiting_and_new_mail_runs_and_no_other(rig, shifted, header):
    shifted.add(header=header)
    rig.tick()
    shifted.add(header=header, number=2)
    rig.tick(60)
    shifted.add(header=header)
    shifted.renumber()
    assert [result.problems for result in rig.minutes(5)] == [[]] * 5
    # 2 was passed over, 3 is done, 4 waited, and 5 had not been seen.
    assert rig.batches() == [["3"], ["3"], ["4"]]


def test_a_waiting_copy_is_not_mistaken_for_a_done_one_that_has_gone(rig, shifted):
    rig.tick()
    shifted.add(header="Message-ID: <same@example.com>", number=2)
    rig.tick(60)
    shifted.remove("2")
    shifted.renumber()
    rig.minutes(3)
    assert rig.batches() == [["2"], ["1"]]


@pytest.mark.parametrize("failure", [None, "exit status 1"])
def test_mail_that_a_run_holds_is_done_or_given_back_under_its_new_uid(rig, shifted, failure):
    rig.scripted.script = lambda name, number: (30, None) if number else (150, failure)
    rig.tick()
    shifted.add()
    rig.tick(60)
    shifted.renumber()
    shifted.add()
    rig.minutes(12)
    assert sorted(rig.batches()[1:]) == ([["1"], ["2"]] if failure else [["2"]])


def test_mail_that_is_set_aside_stays_so(rig, shifted):
    rig.tick()
    rig.scripted.bad = {shifted.add()}
    shifted.add()
    for _ in range(8):
        rig.tick(3600)
    runs = rig.batches()
    shifted.renumber()
    rig.minutes(3)
    assert (list(rig.state().inbox("mail").having(Status.SET_ASIDE)), rig.batches()) == (
        ["1"],
        runs,
    )


def test_unfinished_mail_that_is_no_longer_unread_is_reported_and_its_uid_is_not_used(rig, shifted):
    rig.scripted.script = lambda name, number: (90, "exit status 1")
    rig.tick()
    shifted.add()
    rig.tick(60)
    shifted.remove("2")
    shifted.renumber()
    assert "1 message that no run had finished could not be found again" in rig.tick(60).said
    rig.minutes(10)
    assert rig.batches() == [["2"]]


@stand_in_only
def test_a_folder_that_is_refilled_slowly_replays_nothing(rig, shifted):
    shifted.add(number=2)
    rig.tick()
    shifted.renumber()
    unread, shifted.server.unread["INBOX"] = shifted.server.unread["INBOX"], {}
    for uid in unread:
        rig.tick(60)
        shifted.server.unread["INBOX"][uid] = None
    new = shifted.add()
    rig.minutes(3)
    assert rig.batches() == [[new]]


@pytest.mark.parametrize("has_been_checked", [True, False])
def test_state_with_no_stamps_gets_them_or_its_mail_is_reported(rig, shifted, has_been_checked):
    shifted.add()
    rig.tick()
    state = rig.state()
    rig.save(state.with_inbox("mail", state.inbox("mail")._replace(stamps={})))
    rig.minutes(has_been_checked)
    shifted.add()
    shifted.renumber()
    said = rig.tick(60).said
    assert ("passed over 2 messages; to work them off" in said) is not has_been_checked
    assert rig.batches() == [["2"]] * has_been_checked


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


WANTED = [
    "The Boss <BOSS@Example.com>",
    "A long name\r\n <boss@example.com>",
    "boss@example.com <boss@example.com>",
    "Doe, John <boss@example.com>",
    "boss@example.com (The (real) Boss)",
    "=?gb2312?B?1cXI/Yas?= <a@acme.org>",
    '"张三" <a@acme.org>'.encode("gbk"),
    '"a b"@acme.org',
    "a@xn--bcher-kva.example",
]
UNWANTED = [
    "jimboss@example.com",
    "boss@example.com.example.net",
    "a@notacme.org",
    "a@mail.acme.org",
    "acme.org@example.net",
    "acme.org",
    "boss@example.com <a@example.net>",
    '"<boss@example.com>" <a@example.net>',
    '"boss@example.com"@example.net',
    "a@example.net (<boss@example.com>)",
    "=?utf-8?Q?<boss@example.com>?= a@example.net",
    "=?utf-8?B?5byg5LiJ?= <a@",
    "",
]


def test_from_means_a_whole_address_or_a_whole_domain(rig, mail):
    options = {"from": ["boss@example.com", "@Acme.org", "bücher.example"]}
    tick(rig, mail, **options)
    senders = {mail.add(sender): sender for sender in WANTED + UNWANTED}
    assert [tick(rig, mail, **options).problems for _ in range(3)] == [[]] * 3
    assert [[senders[uid] for uid in batch] for batch in rig.batches()] == [WANTED]
    assert ARE_REAL or mail.server.asked_for == list(map(int, senders))


def test_a_message_with_huge_headers_is_read_only_in_part(rig, mail):
    tick(rig, mail, **{"from": "example.com"})
    mail.add("(" * 400_000 + ")" * 400_000 + "a@example.net")
    uid = mail.add()
    assert (rig.tick(60).problems, rig.batches()) == ([], [[uid]])


@pytest.mark.parametrize("value", ["boss", "张三", "boss@", "*.acme.org", "Bob <bob@acme.org>"])
def test_any_other_from_is_refused_with_what_to_write(rig, mail, value):
    assert "write a whole address (bob@" in tick(rig, mail, **{"from": value}).said


@stand_in_only
def test_a_check_that_runs_out_of_time_keeps_the_headers_that_it_has_read(rig, mail, monkeypatch):
    mail.add(number=501)
    with monkeypatch.context() as patch:
        # Time stands still until the first headers have been asked for.
        clock = SimpleNamespace(monotonic=lambda: len(mail.server.asked_for))
        patch.setattr("emrg_tick.conditions.mail.check.time", clock)
        assert "after the headers of 500 of 501" in tick(rig, mail).said
    assert "501 earlier" in tick(rig, mail)["inbox"]["conditions"]["mail"]["reason"]
    assert len(mail.server.asked_for) == 501


@stand_in_only
def test_a_sender_that_the_server_does_not_give_is_unknown(rig, mail):
    tick(rig, mail, **{"from": "example.com"})
    uid = mail.add()
    body = mail.server.bodies.pop(int(uid))
    assert "gave no sender for 1 message" in rig.tick(60).said
    mail.server.bodies[int(uid)] = body
    assert (rig.tick(60).problems, rig.batches()) == ([], [[uid]])
