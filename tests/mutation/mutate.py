"""Breaks a copy of the source in named ways, and fails unless the matching test goes red."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent.parent

# Name: file, the text to find exactly once, its replacement, and the test that must notice.
BREAKS = {
    "the trigger is not sent": (
        "runners/emrgd/runner.py",
        "self._client.trigger(task.name)",
        '"triggered"',
        "runners/test_emrgd.py::test_a_condition_triggers_once_its_floor_has_passed_even_if_slowed",
    ),
    "a condition is always true": (
        "decide/observe.py",
        "traits.is_level and finding.verdict is Verdict.HOLDS and not situation.runner.busy",
        "not situation.runner.busy",
        "conditions/test_feishu.py::"
        "test_every_failure_of_either_search_is_unknown_and_wakes_nothing",
    ),
    "the rant condition is always true": (
        "conditions/rant.py",
        'if status != "completed":',
        "if True:",
        "engine/test_when.py::test_a_condition_that_does_not_hold_leaves_the_task_on_its_interval",
    ),
    "the minimum check is gone": (
        "tasks/values.py",
        "if value < least:",
        "if False:",
        "tasks/test_load.py::test_a_bad_condition_is_refused_and_the_other_tasks_still_run",
    ),
    "de-duplication is gone": (
        "decide/inboxes.py",
        "return bool(item.gone_since and stamp and stamp != items.stamps.get(id, stamp))",
        "return True",
        "conditions/test_feishu.py::test_one_wake_per_id_across_polls_and_across_both_searches",
    ),
    "the floor is gone": (
        "decide/gates.py",
        "(state.last_run or 0) + seconds",
        "(state.last_run or 0)",
        "engine/test_when.py::test_a_wake_inside_the_floor_waits_in_the_queue",
    ),
    "ids are marked read while busy": (
        "decide/observe.py",
        "    check = _as_check(before, reading, finding, asked)",
        "    check = _as_check(before, reading, finding, asked)\n"
        "    read = inbox.pending if situation.runner.busy else ()\n"
        "    inbox = inbox.with_items(dict.fromkeys(read, inboxes.PASSED_OVER))",
        "engine/test_when.py::"
        "test_a_message_during_a_run_is_not_marked_read_and_wakes_the_task_afterwards",
    ),
    "unknown becomes absent": (
        "decide/observe.py",
        "Finding(Verdict.UNKNOWN, reading.reason)",
        "Finding(Verdict.ABSENT, reading.reason)",
        "conditions/test_feishu.py::"
        "test_every_failure_of_either_search_is_unknown_and_wakes_nothing",
    ),
    "--page-all is dropped": (
        "conditions/feishu/__init__.py",
        '"--page-all", ',
        "",
        "conditions/test_feishu.py::test_a_message_beyond_the_first_page_is_found",
    ),
    "the warm-up is dropped": (
        "decide/inboxes.py",
        "return _warm_up(inbox, items, traits.noun)",
        "inbox = inbox._replace(is_warm=True)",
        "conditions/test_feishu.py::test_the_first_poll_is_a_warm_up",
    ),
    "the lock is gone": (
        "system/locks.py",
        "file_lock.acquire()",
        "pass",
        "e2e/test_races.py::test_a_tick_that_is_handing_over_keeps_a_second_from_doing_the_same",
    ),
    "a failed run keeps its messages": (
        "decide/attempts.py",
        "if ending.is_done(one):",
        "if True:",
        "engine/test_when.py::test_a_failed_run_gives_its_messages_back",
    ),
    "a run claims later messages too": (
        "decide/settle.py",
        " if (item.found or 0) <= at",
        "",
        "decide/test_inboxes.py::test_a_daemons_round_claims_only_what_was_found_before_it",
    ),
    "an outage sets an item aside": (
        "decide/attempts.py",
        " and before.has_seen_success:",
        ":",
        "engine/test_items.py::test_a_task_that_has_never_succeeded_sets_nothing_aside_and_has_a_problem",
    ),
    "an outage splits a good batch": (
        "decide/attempts.py",
        "if is_refused:",
        "if False:",
        "engine/test_items.py::test_an_outage_that_the_agent_names_backs_off_and_splits_no_batch",
    ),
    "an item that was left out counts as done": (
        "supervisor/judging.py",
        'False, "its run reported on other items',
        'True, "its run reported on other items',
        "runners/test_reporting.py::test_each_item_has_the_result_that_was_reported",
    ),
    "a failed delivery counts as sent": (
        "decide/outbox.py",
        "if outcome.fate is Fate.SENT:",
        "if True:",
        "engine/test_outbox.py::"
        "test_an_answer_that_always_fails_holds_up_no_other_and_stays_a_problem",
    ),
    "an answer that may have arrived is sent again": (
        "decide/outbox.py",
        "if outcome.fate is Fate.UNKNOWN:",
        "if False:",
        "engine/test_outbox.py::test_a_refused_or_unknown_attempt_is_never_repeated",
    ),
    "a batch has no limit": (
        "decide/batches.py",
        "conversations.how_many_fit(items, task.items)",
        "None",
        "engine/test_items.py::"
        "test_a_backlog_is_worked_off_in_batches_oldest_first_and_a_floor_apart",
    ),
    "confirm is ignored": (
        "supervisor/judging.py",
        "if confirm and not",
        "if False and not",
        "runners/test_result.py::test_only_the_last_line_confirms",
    ),
    "secrets are not masked": (
        "runners/answers.py",
        "masked = mask(text, secrets)",
        "masked = text",
        "runners/test_environment.py::test_no_value_of_env_file_is_in_the_state_an_alert_or_an_argv",
    ),
    "the ping's URL is quoted": (
        "system/web.py",
        "hostname, _without_the_url(error)",
        "hostname, url",
        "engine/test_alerts.py::test_a_url_is_sent_as_a_browser_would_and_never_quoted",
    ),
    "a group is ignored": (
        "decide/admission.py",
        "if group in holders:",
        "if False:",
        "engine/test_limits.py::test_a_wake_after_a_poll_does_not_pass_a_running_rival",
    ),
    "a budget is passed": (
        "decide/budgets.py",
        "if left < limit.amount:",
        "if left <= limit.amount:",
        "engine/test_limits.py::test_at_a_budget_nothing_is_lost_and_the_problem_says_until_when",
    ),
    "a run's trigger passes a budget": (
        "decide/queue.py",
        'sent_by="" if is_a_persons else sent_by',
        'sent_by=""',
        "engine/test_budgets.py::"
        "test_no_run_starts_at_or_over_a_budget_unless_a_person_triggered_it",
    ),
    "a round that was cut off counts as done": (
        "runners/emrgd/judging.py",
        "return Judgement(_UNFINISHED)",
        "return Judgement(None)",
        "runners/test_emrgd_rounds.py::test_a_round_that_did_not_finish_gives_its_message_back",
    ),
    "a draft is sent": (
        "decide/conversations.py",
        "wants_a_draft or when.reply is ReplyMode.DRAFT",
        "wants_a_draft",
        "conversations/test_feishu_replies.py::test_by_default_nothing_is_said_in_any_chat",
    ),
    "a collected item wakes its task": (
        "decide/inboxes.py",
        "is_collected=when.is_collected",
        "is_collected=False",
        "conversations/test_batches.py::"
        "test_by_interval_a_skipped_digest_counts_and_a_wake_puts_none_off",
    ),
    "the idle note ignores the task file": (
        "idle.py",
        "stamps, _digest(tasks)",
        "stamps",
        "test_idle.py::test_a_change_leads_to_a_full_tick",
    ),
}


def pytest(copy, *tests):
    argv = [sys.executable, "-B", "-m", "pytest", "-q", "-x", *(f"tests/{test}" for test in tests)]
    env = os.environ | {"PYTHONPATH": str(copy)}
    return subprocess.run(argv, cwd=copy, env=env, capture_output=True, text=True)


def outcome(copy, file, old, new, test):
    path = copy / "emrg_tick" / file
    source = path.read_text("utf-8")
    if source.count(old) != 1:
        return "NO LONGER APPLIES"
    path.write_text(source.replace(old, new), "utf-8")
    done = pytest(copy, test)
    path.write_text(source, "utf-8")
    # A crash would turn any test red, so only a failed assertion counts.
    if done.returncode == 1 and re.search(r"\nE +(AssertionError|assert )", done.stdout):
        return "caught"
    return "SURVIVED" if done.returncode == 0 else "CRASHED"


def main(copy):
    for folder in ("emrg_tick", "tests"):
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", copy)
    unbroken = pytest(copy, *{test for *_, test in BREAKS.values()})
    if unbroken.returncode:
        return f"{unbroken.stdout}{unbroken.stderr}\nThe tests fail before anything is broken."
    missed = 0
    for name, how in BREAKS.items():
        print(f"{(result := outcome(copy, *how)):18}{name}", flush=True)
        missed += result != "caught"
    return f"{missed} of {len(BREAKS)} breaks were not caught." if missed else 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
