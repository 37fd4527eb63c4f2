"""What an edit of a condition's options does to its inbox."""

import pytest

from emrg_tick.model.reading import handle_of


def point(rig, source, fields="", **options):
    rig.task(f"interval: never, when: {{{source.when(**options)}}}, run: x{fields}")


def taken(rig, source):
    runs = rig.scripted.runs.get("inbox", [])
    return [sorted(map(handle_of, run.items[source.name])) for run in runs]


@pytest.fixture
def feeds(rig, open_source):
    """The first is watched, and the second has a post from before."""
    first, second = open_source("feed"), open_source("feed")
    second.numbers = iter(range(100, 200))
    second.add()
    point(rig, first)
    rig.tick()
    return first, second, [first.options["url"], second.options["url"]]


def test_an_added_url_warms_up_alone(rig, feeds):
    first, second, urls = feeds
    new = first.add()
    point(rig, first, url=urls)
    assert rig.tick(1).problems == []
    later = second.add()
    rig.minutes(3)
    assert taken(rig, first) == [[new], [later]]


def test_an_added_url_that_fails_is_named_and_its_late_warm_up_is_reported(rig, feeds):
    first, second, urls = feeds
    second.fail()
    point(rig, first, ", items: true", url=urls)
    assert "url 2 of 2: 127.0.0.1 answered with status 500" in rig.tick(60).problems[0]
    second.fail(False)
    assert "passed over 1 post; to work them off" in rig.tick(60).problems[0]
    assert taken(rig, first) == []


def test_an_edited_list_of_paths_wakes_only_for_the_new_one(rig, open_source):
    folder = open_source("files")
    old, other = folder.add("a.pdf"), folder.add("other/b.pdf")
    name = folder.folder.name
    for path in (name, [f"{name}/other", f"{name}/"], [name, f"{name}/other/"], name):
        point(rig, folder, path=path)
        rig.minutes(2)
    assert taken(rig, folder) == [[old], [other]]


def test_a_wider_pattern_repeats_no_file(rig, open_source):
    folder = open_source("files")
    old, other = folder.add("a.pdf"), folder.add("b.txt")
    for path in (f"{folder.folder.name}/*.pdf", folder.folder.name):
        point(rig, folder, path=path)
        assert [tick.problems for tick in rig.minutes(2)] == [[], []]
    assert taken(rig, folder) == [[old], [other]]


@pytest.mark.parametrize(
    ("name", "narrow", "wide"),
    [
        ("mail", {"from": "example.com"}, {"from": ["example.com", "example.org"]}),
        ("mail", {}, {"folder": "INBOX"}),
        ("github", {"reasons": "review_requested"}, {"repos": "acme/*"}),
        ("telegram", {"chats": 1}, {"chats": [1, 2]}),
    ],
)
def test_a_changed_filter_or_a_default_written_out_neither_swallows_an_item_nor_repeats_one(
    rig, open_source, name, narrow, wide
):
    source = open_source(name)
    point(rig, source, **narrow)
    rig.tick()
    first = source.add()
    rig.minutes(2)
    second = source.add()
    point(rig, source, **wide)
    rig.minutes(3)
    assert taken(rig, source) == [[first], [second]]


def test_pointing_elsewhere_reports_what_was_waiting(rig, feeds):
    first, second, _ = feeds
    point(rig, first, ", max_wakes_per_day: 1")
    for _ in range(2):
        first.add()
        rig.minutes(2)
    point(rig, second, ", max_wakes_per_day: 1")
    said = "feed now points at something else, so no run will start for 1 post that waited"
    assert said in rig.tick(60).said


def test_the_files_of_a_source_that_no_task_has_go_after_a_week(rig, open_source):
    feed = open_source("feed")

    def point_at(path, more=""):
        rig.task(
            f"interval: never, when: {{{feed.when(url=feed.server.url + path)}}}, run: x{more}"
        )
        rig.tick(60)
        return {path.name for path in rig.state_dir.glob("_feed.*")}

    old = point_at("/old")
    both = point_at("/new")
    rig.now += 6 * 86400
    assert point_at("/new") == both > old
    rig.now += 2 * 86400
    assert point_at("/new", ", timeout: soon") == both
    assert point_at("/new") == both - old
