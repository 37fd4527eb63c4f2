"""From a notification to a pending review or a comment."""

import pytest

PULL, REVIEWS = "acme/shop/pulls/1", "acme/shop/pulls/1/reviews"
COMMENTS = "acme/shop/issues/1/comments"


@pytest.fixture
def github(answering):
    return answering("github").start()


def comment(author, body, minute, **more):
    return {"user": {"login": author}, "body": body, "created_at": at(minute)} | more


def at(minute):
    return f"2026-10-26T00:{minute:02}:00Z"


def update(github, minute):
    github.threads[0]["updated_at"] = at(minute)
    return github.tick()


def test_a_review_request_becomes_a_pending_review_and_nothing_is_posted(github, real):
    github.add()
    github.lists[f"{PULL}/comments"] = [comment("bob", "Why?\nOK", 0, path="a.py", line=3)]
    github.answers(action="reply", text="Ask @ann. ![x](https://x.example) <img src=x> a@b.example")
    assert github.tick().problems == []
    (item,) = github.items()
    assert (item["from"], item["subject"]) == ("ann", "A change")
    assert "by bob on a.py, line 3]\n> Why?\n> OK" in item["text"] and "+a new line" in item["text"]
    ((path, fields),) = github.written
    assert (path, sorted(fields)) == (REVIEWS, ["body", "commit_id"])
    assert (
        fields["body"].replace("\u200b", "|").startswith("Ask @|ann. !|[x](https://x.example) <|i")
    )
    assert "a@b.example" in fields["body"]

    assert (update(github, 6).problems, len(github.calls())) == ([], 1)
    github.things[PULL]["head"] = {"sha": "b" * 40}
    github.answers(action="reply", text="Better.")
    assert update(github, 7).problems == []
    (review,) = github.lists[REVIEWS]
    assert review["body"].startswith("Ask") and "Better." in review["body"]
    assert "bob" not in github.items()[0]["text"]
    assert "+a new line" not in str(github.calls()[1]["data"]["history"])


def test_a_comment_arrives_once_through_a_lost_answer_and_wakes_nothing(github, cli):
    github.task("reply: send")
    github.add("mention", kind="issues")
    github.on_write = lambda: "lost"
    assert "not been delivered yet" in github.tick().said
    assert (github.tick().problems, [path for path, _ in github.written]) == ([], [COMMENTS])
    assert (update(github, 5).problems, len(github.calls())) == ([], 1)
    assert "nothing is new in it" in cli("history").words
    github.on_write = lambda: 403
    github.lists[COMMENTS].append(comment("bob", "<!-- emrg-tick x --> And now?", 8))
    assert "is held: it was refused for good" in update(github, 8).said
    assert "And now?" in github.items()[0]["text"] and "Re: " not in github.items()[0]["text"]


def test_only_what_no_turn_has_seen_is_new_whatever_its_time_and_the_last_answer(github):
    github.add()
    github.lists[COMMENTS] = [comment("bob", "Early.", 1)]
    github.lists[REVIEWS] = [{"id": 5, "state": "PENDING", "body": "Private."}]
    github.lists[f"{PULL}/comments"] = [comment("me", "Private.", 0, pull_request_review_id=5)]
    github.answers(action="ignore", text="Fine.")
    github.tick()
    update(github, 1)
    github.lists[f"{PULL}/comments"].append(comment("eve", "Submitted late.", 0))
    update(github, 9)
    github.things[PULL]["requested_reviewers"] = [{"login": "me"}]
    update(github, 10)
    update(github, 11)
    words = ("Early", "late", "Private")
    found = [[word for word in words if word in text] for (text,) in github.texts()]
    assert found == [["Early"], ["late"], []]


def test_a_draft_with_no_place_is_held(github):
    github.add()
    github.lists[REVIEWS] = [{"id": 0, "state": "PENDING", "body": "My own notes."}]
    github.add("mention", kind="issues")
    said = github.tick().said
    assert "is held: it is a draft" in said and "a pending review of your own" in said
    assert github.written == []


@pytest.mark.parametrize("is_refused", [False, True])
def test_a_large_diff_is_fetched_by_file_and_what_is_cut_is_named(github, is_refused):
    patch = "+a line\n" * 28_125
    github.diff = None if is_refused else patch.encode()
    github.lists[f"{PULL}/files"] = [{"filename": "a.py", "patch": patch}, {"filename": "a.png"}]
    github.add(changed_files=3)
    assert github.tick().problems == []
    (item,) = github.items()
    *others, cut = item["left_out"]
    assert len(item["text"]) == 200_000 and cut.endswith("characters of changes.diff")
    assert [words[:20] for words in others] == ["the changes to a.png", "1 more changed files"][
        : 2 * is_refused
    ]


def test_what_needs_nobody_or_cannot_be_fetched_costs_nothing(github, real, cli):
    github.add(state="closed", merged=True)
    github.add("subscribed", kind="releases")
    for number, status in enumerate((410, 404, 502), 3):
        github.add()
        github.things[f"acme/shop/pulls/{number}"] = status
    github.tick()
    assert (github.calls(), real.state().wakes) == ([], ())
    assert [one["failures"] for one in cli("items", "--json").json["items"]] == [1, 1]
    said = cli("history").words
    for words in ("it has been merged", "it has been deleted", "of a kind with no replies"):
        assert words in said
