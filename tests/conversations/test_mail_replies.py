"""From a mail to a draft or a sent reply. The SMTP server is always a real one."""

import json
import sys

import pytest

from emrg_tick.conditions.mail.headers import Headers
from emrg_tick.model.instants import DAY
from tests.fakes.programs import until
from tests.fakes.smtp import Smtp
from tests.fakes.sources import ARE_REAL, SECRET, parse_mail, stand_in_only

LONG_ID = f"<{'x' * 120}@example.com>"
ME = "me@example.com"


def letter(text="Hi", sender="Ann <Ann@example.com>", id=LONG_ID, **headers):
    fields = {"From": sender, "Message-ID": id, "Subject": "=?utf-8?q?Caf=C3=A9?="}
    fields |= {name.replace("_", "-"): value for name, value in headers.items()}
    return ("".join(f"{name}: {fields[name]}\r\n" for name in fields) + f"\r\n{text}").encode()


@pytest.fixture
def smtp():
    servers = []
    yield lambda *given: servers.append(Smtp(*given)) or servers[-1]
    for server in servers:
        server.close()


def sending(mail, server, **options):
    mail.smtp = server
    mail.options |= {"smtp": f"localhost:{server.port}", "from": "anyone", "address": ME} | options
    return mail.start("reply: send")


@pytest.fixture
def mail(answering, smtp):
    return sending(answering("mail"), smtp(SECRET))


def test_by_default_a_draft_lies_in_its_thread_and_the_mail_stays_unread(answering, real, cli):
    mail = answering("mail").start()
    uid = mail.deliver(letter(References="<root@example.com>", To=ME))
    mail.answers(action="reply", text="Bis später.\n.\nFrom here")
    assert mail.tick().problems == []
    (draft,) = mail.drafts()
    assert (draft["From"], draft["To"], draft["Subject"]) == (ME, "Ann@example.com", "Re: Café")
    assert (draft["In-Reply-To"], draft["References"]) == (LONG_ID, f"<root@example.com> {LONG_ID}")
    assert draft.get_content().splitlines() == ["Bis später.", ".", "From here"]
    assert "Auto-Submitted" not in draft
    assert not ARE_REAL or b"\\Seen" not in mail.server.flags()[int(uid)]
    assert 'from Ann <ann@example.com>: "Café"' in cli("history").words
    assert 'drafts go to "Entwürfe"' in cli("doctor").words
    mail.deliver(letter("And?", id="<2@example.com>", References="<root@example.com> <x@y>"))
    mail.tick()
    history = [line["text"] for line in mail.calls()[1]["data"]["history"]]
    assert history[0].startswith("[Café]") and "left to a person" in history[1]


@stand_in_only
def test_a_draft_is_not_doubled_by_a_broken_connection_and_needs_a_folder(answering):
    mail = answering("mail").start()
    mail.server.on_append = lambda: 1 / 0
    mail.add()
    assert "not been delivered yet" in mail.tick().said
    assert (mail.tick().problems, len(mail.drafts())) == ([], 1)
    del mail.server.unread["Entwürfe"]
    mail.add()
    assert "the account has no folder for drafts" in mail.tick().said


def test_a_reply_arrives_once_through_a_4xx_and_a_restart(mail, real):
    mail.smtp.answers = ["451 greylisted"]
    mail.deliver(letter(Cc="other@example.com"))
    assert "451 greylisted" in mail.tick().said
    mail.smtp.close()
    assert "cannot send through localhost" in mail.tick().said
    mail.smtp.start()
    assert (mail.tick(120).problems, len(mail.calls()), mail.drafts()) == ([], 1, [])
    ((recipients, data),) = mail.smtp.received
    sent = parse_mail(data)
    assert (recipients, sent["Cc"], sent["In-Reply-To"]) == (["Ann@example.com"], None, LONG_ID)
    assert sent["Auto-Submitted"] == "auto-replied"

    report = {"Content_Type": "multipart/report; report-type=delivery-status; boundary=b"}
    uid = mail.deliver(letter(data.decode(), "MAILER-DAEMON@example.com", **report))
    assert "a reply has bounced" in mail.tick().said and len(mail.calls()) == 1
    mail.remove(uid)
    assert mail.tick().problems == []


@pytest.mark.parametrize(
    ("answer", "said"), [("lost", "may or may not have arrived"), ("554 spam", "refused for good")]
)
def test_a_mail_is_held_if_it_is_refused_or_may_have_arrived(mail, answer, said):
    mail.smtp.answers = [answer]
    mail.add()
    mail.tick()
    assert said in mail.tick(600).said and len(mail.smtp.received) == (answer == "lost")


def test_two_responders_that_write_to_each_other_fall_silent(mail, real, cli):
    """Each has a folder of the one account, and an address of its own."""
    mail.add(folder="Other")
    other = mail.record("reply: send", "other", folder="Other", address="other@example.com")
    real.write(mail.record("reply: send") + other)
    mail.tick()
    mail.deliver(letter(sender="other@example.com"))
    for _ in range(3):
        passed_on = len(mail.smtp.received)
        mail.tick()
        for (to,), data in mail.smtp.received[passed_on:]:
            mail.deliver(data, folder="INBOX" if to == ME else "Other")
    assert (len(mail.smtp.received), len(mail.calls())) == (1, 1)
    assert "left out: automatic (from me@example.com" in cli("history", "other").words
    assert "left out: 1 automatic" in cli("why", "other").words


@pytest.mark.parametrize(
    ("headers", "why"),
    [
        ({"Auto_Submitted": "auto-generated"}, "automatic"),
        ({"Auto_Submitted": "No"}, ""),
        ({"Return_Path": "<>"}, "automatic"),
        ({"X_Autoreply": "yes"}, "automatic"),
        ({"sender": "no-reply@shop.example"}, "automatic"),
        ({"sender": "noreply@shop.example", "Reply_To": "bob@example.org"}, ""),
        ({"sender": "Mailer-Daemon@example.com"}, "a bounce"),
        ({"sender": "ME@example.com"}, "your own"),
        ({"sender": ME, "Reply_To": "bob@example.org"}, ""),
        ({"Precedence": "bulk"}, "from a mailing list"),
        ({"List_Id": "<other.example.com>"}, "from a mailing list"),
        ({"List_Id": "Team <team.example.com>"}, ""),
        ({"List_Post": "<mailto:team@example.com>"}, ""),
    ],
)
def test_which_mail_takes_no_reply(headers, why):
    wanted = {"team@example.com", "example.com"}
    assert Headers.of(letter(**headers)).why_no_reply(ME, wanted) == why


def test_a_task_that_sends_no_replies_reads_automatic_mail_too(answering):
    mail = answering("mail").start("reply: none")
    mail.deliver(letter("I am away", Auto_Submitted="auto-replied"))
    assert (mail.tick().problems, mail.texts()) == ([], [["I am away"]])


def test_a_doubtful_reply_becomes_a_draft_and_a_forms_customers_stay_apart(mail, cli):
    mail.deliver(
        letter("forged", Authentication_Results="mx; spf=pass; dmarc=fail", id="<f@x>"),
        letter("first", "form@example.com", Reply_To="one@example.org"),
        letter("second", "form@example.com", Reply_To="two@example.org"),
        letter("odd", '"a b"@example.com'),
    )
    assert (mail.tick().problems, mail.smtp.received, len(mail.calls())) == ([], [], 4)
    recipients = sorted(draft["To"] or "" for draft in mail.drafts())
    assert recipients == ["", "Ann@example.com", "one@example.org", "two@example.org"]
    assert "as a draft, because the mail failed DMARC" in cli("history").words


def test_no_reply_is_sent_in_the_name_of_another_recipient(mail):
    mail.task("reply: send", address=None)
    mail.deliver(letter(To="boss@example.com", Cc=f"Me <{ME}>"), letter(To="boss@x", id="<2@x>"))
    mail.tick()
    assert [parse_mail(data)["From"] for _, data in mail.smtp.received] == [ME]
    assert [draft["From"] for draft in mail.drafts()] == [None]


def test_the_caps_count_by_sender_and_the_sixth_reply_in_a_day_is_a_draft(mail):
    mail.task("reply: send, max_turns_per_hour: 6")
    mail.add(number=7)
    assert (mail.tick().problems, len(mail.smtp.received), len(mail.drafts())) == ([], 5, 1)
    mail.tick(DAY)
    assert (len(mail.smtp.received), len(mail.drafts())) == (6, 1)


def test_a_deleted_mail_is_dropped_and_a_deep_one_holds_up_no_other(answering, real, cli):
    mail = answering("mail").start("reply: none")
    mail.steer("answer", "Prose")
    deleted, read = mail.add(), mail.add()
    nested = (
        f"Content-Type: multipart/mixed; boundary=b{n}x\r\n\r\n--b{n}x\r\n" for n in range(1000)
    )
    mail.deliver(f"Subject: Deep\r\n{''.join(nested)}\r\nbottom".encode(), letter("plain"))
    assert mail.tick().status == 1
    mail.delete(deleted)
    mail.remove(read)
    mail.steer("answer", None)
    assert mail.tick(600).problems == []
    deep, plain = mail.items()
    assert (deep["subject"], plain["text"]) == ("Deep", "plain")
    assert deep["left_out"] == ["its text and attachments, because it is too large or too complex"]
    said = cli("history").words
    assert "it has been deleted or moved (from peer@" in said and "you have read it" in said


@stand_in_only
def test_a_mail_that_the_server_does_not_give_fails_alone_and_is_named(answering, real):
    mail = answering("mail").start("reply: none")
    mail.steer("down")
    uid = mail.add("bad@example.com")
    mail.add()
    mail.tick()
    mail.steer("down", None)
    del mail.server.bodies[int(uid)]
    said = [mail.tick(3600).said for _ in range(3)][-1]
    assert f'the message {uid} from bad@example.com: "the secret text" is set aside' in said
    assert [len(texts) for texts in mail.texts()] == [2, 1]


def test_a_turn_marks_the_right_mail_if_the_server_renumbers_meanwhile(answering, real):
    mail = answering("mail")
    mail.remove(mail.add())
    mail.start()
    mail.deliver(letter("first"))
    mail.steer("hold")
    real.tick(60)
    until(mail.calls)
    mail.renumber()
    mail.deliver(letter("second"))
    real.tick(60)
    mail.steer("hold", None)
    real.settle()
    mail.tick()
    assert mail.texts() == [["first"], ["second"]]


@pytest.mark.parametrize(("tls", "is_oauth"), [("at once", True), ("starttls", False)])
def test_a_command_can_give_the_password_or_a_token(answering, smtp, real, cli, tls, is_oauth):
    mail = answering("mail", has_starttls=not is_oauth)
    command = [sys.executable, "-S", "-c", "print(open('secret').read(), 'a second line')"]
    options = {"password_command": command, "oauth2": is_oauth, "starttls": not is_oauth}
    sending(mail, smtp(SECRET, tls), password_file=None, **options)
    mail.add()
    assert (mail.tick().problems, len(mail.smtp.received)) == ([], 1)
    said = cli("doctor").words
    assert "takes the login" in said
    mail.smtp.password = "another"
    mail.add()
    said += mail.tick().said
    assert "localhost refused the login of me with the code 535" in said
    mail.secret_file.unlink()
    said += mail.tick().said + cli("history").out
    assert "password_command failed with exit status 1" in said
    files = (path.read_text("utf-8") for path in real.state_dir.iterdir() if path.is_file())
    assert SECRET[5:] not in said + "".join(files) + json.dumps(mail.calls())


def test_nothing_is_sent_in_the_clear(answering, smtp):
    mail = sending(answering("mail"), smtp(SECRET, None))
    mail.add()
    assert "STARTTLS extension not supported" in mail.tick().said and mail.smtp.received == []


def test_working_off_what_was_passed_over_drafts_nothing_for_automatic_mail(answering, cli):
    mail = answering("mail")
    mail.deliver(letter("Old", To=ME), letter("Away", id="<b@x>", Auto_Submitted="auto-replied"))
    mail.start()
    cli("items", "inbox", "--again", "passed-over")
    mail.tick()
    ((text,),) = mail.texts()
    assert text.endswith("Old") and "reply as a draft" in cli("answers").words
