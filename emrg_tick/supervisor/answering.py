"""A run that is given its items' content, and what becomes of its answer."""

import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from emrg_tick.agents import asking, giving, toolless
from emrg_tick.agents.asking import BatchAnswer, TurnAnswer
from emrg_tick.agents.base import NO_REASON
from emrg_tick.agents.giving import RunInput
from emrg_tick.decide import conversations
from emrg_tick.model.content import MOST_CHARACTERS, Line, Message, ReplyTo, Skip
from emrg_tick.model.outbox import OutboxEntry, Payload
from emrg_tick.model.problems import Failure
from emrg_tick.model.run import ItemResult, Kind, Result, Run, not_launched
from emrg_tick.model.state import State
from emrg_tick.model.words import cause, decoded, is_visible, some_of
from emrg_tick.runners import answers
from emrg_tick.runners.command import environment
from emrg_tick.runners.command.receipt import WORK
from emrg_tick.state import records
from emrg_tick.supervisor import sources
from emrg_tick.supervisor.running import Ended, Running
from emrg_tick.system import files

_NOT_LISTED = ItemResult(False, "the agent's answer did not list it")


class Answered(NamedTuple):
    result: Result
    # What the conversation is to remember of this turn.
    lines: tuple[Line, ...] = ()


def answer(running: Running, state: State, variables: dict[str, str]) -> Answered:
    """`state` is as the run started. The content is on disk only while the run lasts."""
    task, run = running.task, running.run
    folder = Path(running.commands.file(WORK), run.id)
    try:
        files.make_folder(folder)
        fetched, reply_to = sources.fetch(running.commands, run, state, folder)
        given = giving.fit(fetched, toolless.PROGRAMS[task.agent.use].reads if task.agent else None)
        left = {
            name: tuple(id for id in ids if (name, id) not in given.skipped)
            for name, ids in run.items.items()
        }
        running.run, skipped = run._replace(items=left), _by_condition(given.skipped)
        if skipped and not any(left.values()):
            nothing = Result(
                Kind.SUCCEEDED, run.started, launched=False, skipped=skipped, seen=fetched.seen
            )
            return Answered(running.finish(nothing))
        ask = _ask_the_agent if task.agent else _ask_the_command
        ended, wants_a_draft = ask(running, given, folder, variables)
    except (Failure, OSError) as error:
        return Answered(running.finish(not_launched(run, cause(error))))
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    result = ended.result._replace(skipped=skipped, seen=fetched.seen, left_out=given.left_out)
    if not running.finish(result).is_success:
        return Answered(result)
    # As they came, since memory holds no attachments.
    messages = [fetched.messages[key] for key in given.messages]
    lines = [Line(result.ended, one.sender, _remembered(one)) for one in messages]
    outgoing = []
    if run.conversation and not result.is_silent:
        outgoing.append(_reply(running, Ended(result, ended.text), state, reply_to, wants_a_draft))
        lines.append(Line(result.ended, "", ended.text, outgoing[0].id))
    if task.on_success and not result.is_silent:
        outgoing.append(running.for_on_success(result, ended.text))
    result = result._replace(outgoing=tuple(outgoing))
    return Answered(result, tuple(lines) if sources.remembers(running.commands, run) else ())


def _by_condition(skips: dict[tuple[str, str], Skip]) -> dict[str, dict[str, Skip]]:
    found: dict[str, dict[str, Skip]] = {}
    for (name, id), skip in skips.items():
        found.setdefault(name, {})[id] = skip
    return found


def _remembered(message: Message) -> str:
    subject = f"[{message.subject}]\n" if message.subject else ""
    return (subject + message.text)[:MOST_CHARACTERS]


def _reply(
    running: Running, ended: Ended, state: State, to: ReplyTo, wants_a_draft: bool
) -> OutboxEntry:
    run = running.run
    ((name, ids),) = run.items.items()
    labels = list(dict.fromkeys(state.inbox(name).items[id].label for id in ids))
    payload = Payload(ended.text, to=name, address=to.address)
    entry = running.keep(payload, ended.result, some_of(labels, most=2))
    entry = entry._replace(conversation=run.conversation)
    return conversations.route_reply(entry, running.task.when[name], to, wants_a_draft)


def _ask_the_command(
    running: Running, given: RunInput, folder: Path, variables: dict[str, str]
) -> tuple[Ended, bool]:
    (path := folder / "content.json").write_bytes(records.dumps(giving.for_a_command(given)))
    child = running.start_command(variables | {environment.CONTENT_VARIABLE: str(path)})
    ended = running.judge(child)
    result = ended.result
    if not running.run.conversation or not result.is_success or is_visible(ended.text):
        return ended, False
    if result.per_item:
        return ended._replace(result=result._replace(is_silent=True)), False
    return _failed(ended, "its answer is empty, and it did not mark its items as done"), False


def _ask_the_agent(
    running: Running, given: RunInput, folder: Path, variables: dict[str, str]
) -> tuple[Ended, bool]:
    """Also returns whether it asks for a person's eye."""
    task, commands, is_a_turn = running.task, running.commands, bool(running.run.conversation)
    assert task.agent
    data = giving.for_an_agent(given, running.notes)
    question = asking.question(giving.prompt_of(task), data, given.attachments, is_a_turn)
    variables = variables | {environment.TRIGGER_VARIABLE: running.run.id}
    call = toolless.prepare(task.agent, question, folder, commands.environment(variables))
    with ExitStack() as opened:
        # The agent tells its model this path, so it is not one of the user's.
        empty = opened.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        stdin = opened.enter_context(tempfile.TemporaryFile(dir=folder))
        stdin.write(call.stdin)
        stdin.seek(0)
        variables |= call.variables
        read_line = running.reports.read_line
        ended = running.judge(
            commands.start(call.argv, variables, stdin.fileno(), read_line, empty)
        )
    if not ended.result.is_success:
        return ended, False
    report = ended.report
    said = asking.read_answer(report.structured or report.answer, is_a_turn) if report else None
    if not said:
        return _failed(ended, "its answer was not in the form that it was asked for"), False
    result = ended.result._replace(
        answer=answers.end_of(said.text, answers.MAX_KEPT, commands.secrets), session=""
    )
    ended = Ended(result, decoded(answers.mask(said.text, commands.secrets)).strip())
    if isinstance(said, TurnAnswer):
        return _as_a_turn(ended, said, running.run), said.action == "draft"
    return _as_a_batch(ended, said, given, commands.secrets), False


def _as_a_turn(ended: Ended, said: TurnAnswer, run: Run) -> Ended:
    if said.action == "failed":
        report = ItemResult(False, "the agent could not do it, and its answer says why")
        per_item = {name: dict.fromkeys(ids, report) for name, ids in run.items.items()}
        return _failed(Ended(ended.result._replace(per_item=per_item)), report.reason)
    if said.action == "ignore":
        return ended._replace(result=ended.result._replace(is_silent=True))
    return ended if is_visible(ended.text) else _failed(ended, "its reply has no visible character")


def _as_a_batch(ended: Ended, said: BatchAnswer, given: RunInput, secrets: list[str]) -> Ended:
    by_number = {
        one.number: ItemResult(
            one.result == "done", answers.quoted(one.reason, secrets) or NO_REASON
        )
        for one in said.items
    }
    per_item: dict[str, dict[str, ItemResult]] = {}
    for number, (name, id) in enumerate(given.messages, 1):
        per_item.setdefault(name, {})[id] = by_number.get(number, _NOT_LISTED)
    result = ended.result._replace(per_item=per_item, is_silent=not is_visible(ended.text))
    reports = [one for own in per_item.values() for one in own.values()]
    if reports and not any(one.is_done for one in reports):
        return _failed(Ended(result), f"it did none of its items: {reports[0].reason}")
    return ended._replace(result=result)


def _failed(ended: Ended, reason: str) -> Ended:
    return Ended(ended.result._replace(kind=Kind.FAILED, reason=reason, is_silent=False))
