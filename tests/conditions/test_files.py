"""What counts as a new file."""

import os
from itertools import pairwise

import pytest

from emrg_tick.conditions import base, files
from emrg_tick.model.reading import handle_of
from tests.fakes.programs import WINDOWS, linux_only, posix_only


@pytest.fixture
def folder(rig, open_source):
    return open_source("files")


def check(rig, folder, path=None, after=60):
    """The names of the files that a tick starts a run for, or else its verdict and reason."""
    rig.task(f"interval: never, when: {{{folder.when(path=path or folder.folder.name)}}}, run: x")
    task = rig.tick(after)["inbox"]
    if task["trigger"] != "delivered":
        return ": ".join(task["conditions"]["files"].values())
    paths = map(handle_of, rig.scripted.runs["inbox"][-1].items["files"])
    return [os.path.relpath(path, folder.folder).replace(os.sep, "/") for path in paths]


@pytest.mark.parametrize(
    ("path", "names"),
    [
        ("扫描 件", ["a.pdf", "b.txt"]),
        ("扫描 件/*.pdf", ["a.pdf"]),
        ("扫描 件/b.txt", ["b.txt"]),
        ("扫描 件/**/*.pdf", ["[2026]/deep/d.pdf", "[2026]/c.pdf", "a.pdf"]),
        ("扫描 件/*/*.pdf", ["[2026]/c.pdf"]),
        ("扫描 件/[2026]/*.pdf", ["[2026]/c.pdf"]),
        (["扫描 件/*.pdf", "扫描 件"], ["a.pdf", "b.txt"]),
    ],
)
def test_a_path_is_a_folder_a_file_a_pattern_or_a_list(rig, folder, path, names):
    for name in ("a.pdf", "b.txt", "[2026]/c.pdf", "[2026]/deep/d.pdf", ".git/e.pdf"):
        folder.add(name)
    assert sorted(check(rig, folder, path)) == sorted(names)


def test_a_download_wakes_it_only_once_it_has_finished(rig, folder):
    for name in (".hidden", "~$doc.docx", "a.TMP", "b.crdownload", "c.pdf", "c.pdf.part"):
        folder.add(name)
    folder.add("d.pdf", age=-55)
    assert check(rig, folder) == "absent: 1 file changed just now, and must wait for a later check"
    folder.remove(folder.folder / "c.pdf.part")
    assert check(rig, folder) == ["c.pdf", "d.pdf"]


def test_a_file_that_changes_wakes_it_again(rig, folder):
    path = folder.add("a.pdf")
    assert [check(rig, folder), check(rig, folder)[:6]] == [["a.pdf"], "absent"]
    folder.add("a.pdf")
    assert check(rig, folder) == ["a.pdf"]
    before = os.stat(path)
    os.truncate(path, 1)
    os.utime(path, ns=(0, before.st_mtime_ns))
    assert check(rig, folder) == ["a.pdf"]


@pytest.mark.parametrize(
    ("path", "verdict"),
    [
        ("gone", "unknown"),
        ("gone/*.pdf", "unknown"),
        ("gone/a.txt", "unknown"),
        ("wake.txt", "absent"),
        ("wake*", "absent"),
    ],
)
def test_a_missing_folder_is_unknown_and_a_file_to_come_is_not(rig, folder, path, verdict):
    assert check(rig, folder, path).startswith(verdict)


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("扫描 件/*.{pdf,png}", "write a list of paths"),
        ("扫描 件/{a,b}.pdf", "write a list of paths"),
        ("gone/a.txt", "gone; create it"),
    ],
)
def test_a_path_that_can_never_match_names_the_cause(rig, folder, path, words):
    folder.add("a.pdf")
    assert check(rig, folder, path).endswith(words)


def test_braces_in_a_name_that_exists_mean_themselves(rig, folder):
    folder.add("{a,b}/c.pdf")
    assert check(rig, folder, "扫描 件/{a,b}/*") == ["{a,b}/c.pdf"]


def test_why_counts_the_folders_that_a_pattern_matches(rig, cli, folder):
    folder.add("2026-10/a.pdf")
    assert check(rig, folder, "扫描 件/2026-*").startswith("absent")
    assert "a folder, and not a file" in cli("why", "inbox").out


@pytest.mark.parametrize("path", ["v1.0", "[x]/*"])
def test_a_folder_that_goes_is_unknown_whatever_its_name(rig, folder, path):
    (made := rig.home / path.removesuffix("/*")).mkdir()
    assert check(rig, folder, path).startswith("absent")
    made.rmdir()
    assert check(rig, folder, path).startswith("unknown: there is no folder")


def test_a_folder_that_cannot_be_read_is_unknown(rig, folder, monkeypatch):
    def refuse(path):
        raise PermissionError(13, "Permission denied", path)

    monkeypatch.setattr(os, "scandir", refuse)
    assert check(rig, folder).endswith("扫描 件: Permission denied")


def test_the_state_directory_wakes_nothing(rig, folder):
    check(rig, folder, "**/*.json")
    assert check(rig, folder, "**/*.json").startswith("absent")


@linux_only
def test_a_name_that_is_not_text_wakes_once_and_a_link_cannot_loop(rig, folder):
    folder.add(os.fsdecode(b"\xff.pdf"))
    (folder.folder / "loop").symlink_to(folder.folder)
    (folder.folder / "dangling").symlink_to("nowhere")
    assert check(rig, folder, "扫描 件/**") == ["\ufffd.pdf"]
    assert check(rig, folder, "扫描 件/**").startswith("absent")


def test_another_path_is_checked_at_once(rig, folder):
    folder.add("a.pdf")
    check(rig, folder)
    rig.tick(60)
    folder.add("b.pdf")
    assert check(rig, folder, "扫描 件/*.pdf", after=1) == ["b.pdf"]


@pytest.mark.parametrize(("module", "limit"), [(base, "MAX_ITEMS"), (files, "_MOST_NAMES")])
def test_past_a_limit_it_is_refused(rig, folder, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2)
    for _ in range(3):
        folder.add()
    assert "which is the limit" in check(rig, folder)


@posix_only
def test_names_that_would_not_fit_in_the_state_are_refused(rig, open_source, monkeypatch):
    monkeypatch.setattr("emrg_tick.conditions.base.MOST_LETTERS", 1000)
    files = open_source("files")
    rig.task(f"interval: never, when: {{{files.when()}}}, run: x")
    handles = [files.add(f"{number:0200}") for number in range(5)]
    assert "over 1,000 characters in all, which is the limit" in rig.tick().said
    for handle in handles[1:]:
        files.remove(handle)
    assert (rig.tick(60).problems, rig.batches()) == ([], [handles[:1]])


@pytest.fixture
def unreadable(monkeypatch):
    """The names that the system refuses to open, which it never does to root."""
    names = set()

    def refusing(call):
        def refuse(path, **options):
            if not isinstance(path, int) and os.path.basename(path) in names:
                raise PermissionError(13, "Permission denied", path)
            return call(path, **options)

        return refuse

    monkeypatch.setattr(os, "scandir", refusing(os.scandir))
    monkeypatch.setattr(os, "stat", refusing(os.stat))
    return names


@pytest.mark.parametrize("name", ["lost+found", "b.pdf"])
def test_what_cannot_be_read_is_a_problem_and_the_rest_still_wakes_it(
    rig, folder, unreadable, name
):
    folder.add("lost+found/b.pdf")
    folder.add("a.pdf")
    unreadable.add(name)
    assert check(rig, folder, "扫描 件/**/*.pdf") == ["a.pdf"]
    (topic,) = (problem.key for problem in rig.report.problems)
    assert f"{name}: Permission denied" in rig.report.problems[0].text
    assert check(rig, folder, "扫描 件/**/*.pdf").startswith("unknown: cannot read")
    assert [problem.key for problem in rig.report.problems] == [topic]
    unreadable.clear()
    assert check(rig, folder, "扫描 件/**/*.pdf") == ["lost+found/b.pdf"]


def test_only_what_lies_outside_an_unreadable_folder_counts_as_gone(rig, folder, unreadable):
    rig.task(f"hours: {{days: tue}}, when: {{{folder.when(path='扫描 件/**')}}}, run: x")
    kept, gone = folder.add("sub/a.pdf"), folder.add("sub2/b.pdf")
    rig.tick()
    unreadable.add("sub")
    folder.remove(gone)
    rig.tick(24 * 3600)
    assert rig.batches() == [[kept]]


def test_a_path_that_is_missing_holds_up_no_other(rig, folder):
    folder.add("a.pdf")
    assert check(rig, folder, ["gone", "扫描 件"]) == ["a.pdf"]
    assert "there is no folder" in rig.report.problems[0].text


def test_what_tools_and_servers_leave_behind_is_passed_over(rig, folder):
    names = """a.pdf.filepart a.partial a.pdf.opdownload a.!qB a.pdf._COPYING_ a.txt~ #a.txt#
        Thumbs.db desktop.ini @eaDir/a.pdf/thumb.jpg #recycle/a.pdf $RECYCLE.BIN/a.pdf
        __MACOSX/a.pdf a.pdf.download/a.pdf b.iso b.iso.aria2"""
    for name in names.split() + ([] if WINDOWS else ["a.pdf:Zone.Identifier", "Icon\r"]):
        folder.add(name)
    wanted = ["#1 invoice.pdf", "download", "part.pdf", "~draft.txt"]
    for name in wanted:
        folder.add(name)
    assert check(rig, folder, "扫描 件/**") == wanted
    assert check(rig, folder, "扫描 件/*.partial") == ["a.partial"]


@pytest.mark.parametrize("ahead", [150, 3600, 10**8])
def test_a_file_dated_ahead_waits_until_two_checks_find_it_the_same(rig, folder, ahead):
    for part in range(3):
        folder.text = "x" * part
        folder.add("a.pdf", age=-ahead)
        assert check(rig, folder).startswith("absent")
    assert check(rig, folder) == ["a.pdf"]
    rig.minutes(4)
    assert len(rig.starts()) == 1


@pytest.mark.parametrize("pattern", ["*.pdf", "*.PDF", "scan*.p?f", "[s]*", "**/*.Pdf"])
def test_a_pattern_ignores_letter_case(rig, folder, pattern):
    folder.add("SCAN0001.PDF")
    assert check(rig, folder, f"扫描 件/{pattern}") == ["SCAN0001.PDF"]


@linux_only
def test_a_name_that_is_not_utf_8_waits_as_a_problem_until_it_is_renamed(rig, folder):
    names = ["发票.txt".encode("gbk"), b"caf\xe9.txt", b"caf\xe8.txt", b"\xff/in.txt"]
    paths = [folder.add(os.fsdecode(name)) for name in names]
    good = folder.add("\ufffd.txt")
    rig.task(f"when: {{{folder.when(path='扫描 件/**')}}}, items: true, run: x")
    rig.tick()
    result = rig.tick(60)
    assert (rig.batches(), result["inbox"]["conditions"]["files"]["verdict"]) == (
        [[good]],
        "unknown",
    )
    assert result.said.count("its name is not UTF-8; rename it") == 3 and "1 more" in result.said
    renamed = [str(folder.folder / f"{number}.txt") for number in range(4)]
    for old, new in zip(paths[2:], renamed[2:], strict=True):
        os.rename(old, new)
    assert "caf\\xe9.txt waits" in rig.tick(60).said
    for old, new in zip(paths[:2], renamed[:2], strict=True):
        os.rename(old, new)
    assert (rig.tick(60).problems, rig.batches()[1:]) == ([], [renamed[2:], renamed[:2]])


@linux_only
def test_such_a_name_wakes_a_task_that_is_given_no_handles(rig, folder):
    folder.add(os.fsdecode(b"caf\xe9.txt"))
    assert len(check(rig, folder)) == 1


def write_during_each_run(rig, folder, minutes, name=lambda number: "index.md"):
    for _ in range(minutes):
        result = rig.tick(60)
        if result["inbox"]["trigger"] == "delivered":
            folder.add(name(len(rig.starts())), age=-10)
    return result


@pytest.mark.parametrize("name", [lambda number: "index.md", "index.md{}".format])
def test_a_task_that_wakes_itself_is_slowed_down_until_another_wake(rig, folder, name):
    rig.task(f"when: {{{folder.when()}}}, items: 10, run: x")
    rig.keep_in_memory()
    folder.add()
    result = write_during_each_run(rig, folder, 200, name)
    gaps = [(later - start) // 60 for start, later in pairwise(rig.starts())]
    assert gaps == [1, 1, 1, 1, 1, 2, 4, 8, 16, 32, 60, 60]
    assert "it wakes itself" in result.said and "index.md" in result.said
    scan = folder.add(age=0)
    assert (rig.tick(60).problems, scan in rig.batches()[-1]) == ([], True)


def test_the_problem_clears_once_the_runs_write_elsewhere(rig, folder):
    rig.task(f"when: {{{folder.when()}}}, items: 10, run: x")
    folder.add()
    assert "it wakes itself" in write_during_each_run(rig, folder, 7).said
    assert rig.minutes(3)[-1].problems == []


def test_a_backlog_that_came_during_one_run_is_not_slowed_down(rig, folder):
    rig.task(f"when: {{{folder.when()}}}, items: 1, run: x")
    folder.add()
    rig.tick()
    for _ in range(9):
        folder.add(age=-10)
    assert (rig.minutes(9)[-1].problems, len(rig.starts())) == ([], 10)
