"""Reading the options of conditions."""

import os

import pytest

from tests.fakes.rig import parse


def record(when, more="run: x"):
    (found,) = parse(f"- name: inbox\n  when: {{{when}}}\n  {more}")
    return found


def test_every_has_a_default_and_paths_start_at_the_task_file():
    when = record("files: {path: [~/a, b]}, github: {}, feishu: {every: 10m}, rant: {}").task.when
    assert [one.seconds for one in when.values()] == [60, 300, 600, 300]
    assert set(when["files"].options["path"]) == {os.path.expanduser("~/a"), "b"}


@pytest.mark.parametrize(
    ("when", "advice"),
    [
        ("files: 60", "needs options; write {path: scans/*.pdf}"),
        ("files: {}", "when.files.path is missing"),
        ("files: {path: a, evry: 1m}", "is not an option; write one of every, path"),
        ("files: {path: a, every: 5s}", "the least is 60"),
        ("files: {path: []}", "write from 1 to 1,000 values"),
        ("rant: {agent: x}", "is not an option"),
        ("mail: {host: h, user: u, password: hunter2}", "name that in password_file"),
        ("mail: {host: 'imaps://h', user: u, password_file: p}", "imap.example.com"),
        ("mail: {host: h, port: 99999, user: u, password_file: p}", "the most is 65535"),
        ("mail: {host: h, user: [a, b], password_file: p}", "me@example.com"),
        ("github: {reasons: review}", "review_requested"),
        ("github: {repos: shop}", "owner/name"),
        ("telegram: {token_file: t, chats: team}", "'@names'"),
        ("telegram: {token_file: t}", "when.telegram.chats is missing; write the ids"),
        ("telegram: {token_file: t, chats: [5, anyone]}", "remove anyone from the list"),
        ("feed: 'https://example.com/?token=hunter2'", "needs options"),
        ("feed: {url: 'ftp://example.com/?token=hunter2'}", "is not a valid URL"),
    ],
)
def test_a_wrong_option_is_refused_with_what_to_write_and_no_secret(when, advice):
    said = " ".join(error.text for error in record(when).errors)
    assert said.startswith("tasks.yml:2: ") and advice in said and "hunter2" not in said


@pytest.mark.parametrize("when", ["files: {path: a}", "github: 300", "feishu: {every: 300}"])
def test_a_daemons_task_keeps_its_two_conditions_in_whole_seconds(when):
    assert "emrgd reads this record too" in record(when, "type: x").errors[0].text


def test_a_key_of_emrgds_with_a_conditions_name_still_loads():
    assert record("rant: 60", "type: t\n  mail: me\n  config: {github: x}").errors == ()
