"""Content with no replies: a folder of scans, and the digest."""

import json
import os
import sys
from pathlib import Path

import pytest

from emrg_tick.decide import queue
from emrg_tick.model.instants import DAY
from tests.fakes.programs import posix_only
from tests.fakes.rig import START, parse
from tests.fakes.sources import rss

KEEP = json.dumps([sys.executable, "-S", "-c", "print(input(), file=open('kept', 'a'))"])
HOUR = 3600


def write(files, name, data):
    path = Path(files.add(name))
    path.write_bytes(data)
    os.utime(path, (0, files.rig.now - 20))
    return path


def test_a_folder_is_indexed_with_a_result_for_each_file(answering, real, cli):
    files = answering("files").start(f"on_success: {KEEP}")
    write(files, "a.pdf", b"%PDF-1.7 a scan")
    bad = write(files, "b.txt", b"poison")
    write(files, "c.zip", b"PK\3\4\0\0\xff")
    files.tick()
    assert [one["type"] for one in files.calls()[0]["files"]] == ["document"]
    assert files.items()[2]["left_out"] == ["c.zip (application/zip), which the agent cannot read"]
    (item,) = cli("items", "--json").json["items"]
    assert (item["handle"], (real.home / "kept").read_text()) == (str(bad), "3 read\n")


def test_a_file_that_does_not_fit_beside_others_goes_whole_to_the_next_run(answering):
    files = answering("files").start()
    for name, lines in (("a", 15_000), ("b", 15_000), ("c", 150_000)):
        write(files, f"{name}.txt", "123456é8\n".encode() * lines)
    assert [files.tick().problems for _ in range(3)] == [[]] * 3
    a, b, c = (item for call in files.calls() for item in call["data"]["items"])
    assert (len(files.calls()), "left_out" in a, "left_out" in b) == (3, False, False)
    assert len(c["text"]) == 200_000 and c["left_out"][1] == "c.txt after its first 1 MB"


@posix_only
def test_a_link_cannot_bring_in_a_file_from_elsewhere(answering, real, cli):
    files = answering("files")
    files.start(path=[f"{files.folder}/*", f"{files.folder}/*/*"])
    (files.folder / "folder").symlink_to(files.agent)
    os.utime(files.agent / "claude", (0, START - 60))
    os.utime(files.secret_file, (0, START - 60))
    (files.folder / "link.txt").symlink_to(files.secret_file)
    files.tick()
    assert files.calls() == [] and "a link to a file in another folder" in cli("items").words


def test_a_digest_of_three_feeds_and_a_mailbox_runs_once_a_day(answering, open_source, real, cli):
    mail, feeds = answering("mail"), [open_source("feed") for _ in range(3)]
    urls = [feed.options["url"] for feed in feeds]
    collect = f"collect: {{{mail.when(HOUR)}, {feeds[0].when(HOUR, url=urls)}}}"
    fields = f"cron: '0 7 * * *', {collect}, agent: claude, prompt: Hi, on_success: {KEEP}"
    real.task(fields)
    mail.tick(0)
    for number, feed in enumerate(feeds):
        feed.text = f"&lt;b&gt;Post&lt;/b&gt; {number}"
        feed.add(f"https://example.com/{number}")
    assert mail.tick(HOUR)["inbox"]["items"]["waiting"] == 3
    feeds[0].links.clear()
    mail.tick(5.5 * HOUR)
    mail.add(header="List-Id: <news.example.com>")
    assert (mail.calls(), mail.tick(HOUR / 2).problems) == ([], [])
    assert [(one["from"], one["subject"], one["text"]) for one in mail.items()] == [
        *(
            ("News", "the secret text", f"Link: https://example.com/{n}\n\n**Post** {n}")
            for n in range(3)
        ),
        ("peer@example.com", "the secret text", "the secret text"),
    ]
    mail.fail()
    for seconds in (60, DAY - 60, 60):
        mail.tick(seconds)
    assert (len(mail.calls()), (real.home / "kept").read_text()) == (1, "4 read\n")
    assert "nothing was collected, but mail could not be checked" in cli("history").words


def test_a_digest_keeps_entries_that_share_a_link_and_names_a_source_that_is_down(
    answering, open_source, real
):
    feed, files = answering("feed"), open_source("files")
    real.task(
        f"cron: '0 7 * * *', collect: {{{feed.when()}, {files.when()}}}, agent: claude, prompt: Hi"
    )
    for number in range(4):
        item = f"<item><guid>{number}</guid><link>https://x</link><title>{number}!</title></item>"
        feed.instead = 200, rss(item).encode(), {}
        feed.tick()
    files.fail()
    feed.tick(7 * HOUR)
    assert [item["subject"] for item in feed.items()] == ["1!", "2!", "3!"]
    assert feed.items()[0]["left_out"] == [
        "whatever is new in files, which could not be read in full"
    ]


@pytest.fixture
def files(rig, open_source):
    return open_source("files")


def digest(rig, files, fields):
    rig.task(f"collect: {{{files.when(600)}}}, run: x, {fields}")
    rig.tick()


def test_a_digest_takes_all_in_runs_that_follow_at_once_and_failed_ones_next_time(rig, files):
    rig.scripted.reports = True
    digest(rig, files, "cron: '0 * * * *', items: 2")
    first = [files.add() for _ in range(3)]
    rig.scripted.bad = {first[0]}
    rig.minutes(62)
    late = files.add()
    rig.scripted.bad = set()
    rig.minutes(130)
    assert rig.batches() == [first[:2], first[2:], [late, first[0]]]
    assert rig.starts() == [3600, 3660, 7200]


def test_by_interval_a_skipped_digest_counts_and_a_wake_puts_none_off(rig, files, open_source):
    feed = open_source("feed")
    digest(rig, files, f"interval: 30m, items: true, when: {{{feed.when()}}}")
    rig.minutes(35)
    handle = files.add()
    rig.minutes(15)
    link = feed.add()
    rig.minutes(50)
    assert (rig.batches(), rig.starts()) == ([[link], [handle]], [3060, 3600])


def test_a_trigger_takes_what_is_collected_and_so_does_a_move_to_when(rig, files, cli):
    digest(rig, files, "cron: '0 7 * * *', items: true")
    first = files.add()
    rig.minutes(10)
    assert "it waits for the task's next run by the clock" in cli("items").words
    assert "It will run at 07:00" in cli("why", "inbox").words
    assert len(cli("forecast", "--json").json["tasks"][0]["runs"]) == 1
    rig.save(queue.add_manual(rig.state(), "", rig.now))
    rig.tick(60)
    second = files.add()
    rig.minutes(11)
    rig.write(rig.file.read_text("utf-8").replace("collect", "when"))
    rig.tick(60)
    assert rig.batches() == [[first], [second]]
    assert 'write "collect" in place of "when"' in cli("check").words


def test_each_source_of_a_task_has_its_own_default_and_none_starves(answering, open_source, real):
    bot, files = answering("telegram"), open_source("files")
    real.task(f"when: {{{bot.when()}, {files.when()}}}, agent: claude, prompt: Hi, items: 1")
    for _ in range(3):
        files.add()
    bot.says(1, "hello")
    bot.tick()
    bot.tick()
    assert (bot.replies(), len(bot.calls())) == ([(1, "Re: hello")], 2)


MAIL = "mail: {host: h, user: u, password_file: p"


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ("collect: {github: 60}", "collect needs cron or interval"),
        ("interval: 1d, collect: {rant: 60}", "collect.rant has no items to collect"),
        ("interval: 1d, collect: {github: 60}, when: {github: 60}", "under both when and collect"),
        ("interval: 1d, collect: {github: {settle: 60}}", "it needs no settle"),
        ("interval: 1d, collect: {gitlab: 60}", "collect.gitlab is not a condition"),
        ("when: {files: {path: a}}, reply: draft", "reply has nobody to go to"),
        (f"when: {{{MAIL}, from: anyone}}}}, reply: send", "`reply: send` needs when.mail.smtp"),
        (f"when: {{{MAIL}, smtp: 'h:25'}}}}, reply: send", "`reply: send` needs when.mail.from"),
        (f"when: {{{MAIL}, password_command: x}}}}", "both password_file and password_command"),
        (f"when: {{{MAIL}, starttls: maybe}}}}", "when.mail.starttls"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(fields, said):
    (record,) = parse(f"- {{name: a, run: x, {fields}}}")
    assert record.task is None and said in " ".join(error.text for error in record.errors)


def test_an_entry_that_was_passed_over_is_given_with_its_text_when_it_is_asked_for(answering, cli):
    feed = answering("feed")
    feed.add()
    feed.start(every=3600)
    cli("items", "inbox", "--again", "passed-over")
    feed.tick()
    assert feed.text in feed.items()[0]["text"]
