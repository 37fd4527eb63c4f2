"""Trying an agent on a made-up message, and erasing a conversation."""

import tempfile
from pathlib import Path
from typing import NamedTuple

from emrg_tick.agents import asking, giving, toolless
from emrg_tick.agents.asking import TurnAnswer
from emrg_tick.agents.giving import RunInput
from emrg_tick.agents.reports import Reports
from emrg_tick.decide import by_hand, outbox
from emrg_tick.engine.journal import Journal
from emrg_tick.engine.planning import up_to_date
from emrg_tick.engine.world import World
from emrg_tick.model.content import Message
from emrg_tick.model.event import Event, EventKind
from emrg_tick.model.inbox import DONE
from emrg_tick.model.problems import ConfigError, Failure
from emrg_tick.model.run import Usage
from emrg_tick.model.task import Task, unlisted_task
from emrg_tick.model.words import decoded, shorten
from emrg_tick.runners import answers
from emrg_tick.runners.command.agent_check import environment_of
from emrg_tick.runners.command.receipt import LOG
from emrg_tick.state import memories, payloads
from emrg_tick.state.answers import erase
from emrg_tick.state.store import own_file
from emrg_tick.system import processes
from emrg_tick.system.faults import failing_as
from emrg_tick.tasks import load


class Tried(NamedTuple):
    argv: list[str]
    question: asking.Question
    # The rest is empty in a dry run.
    action: str = ""
    text: str = ""
    usage: Usage = Usage()


def try_message(world: World, name: str, text: str) -> Tried:
    """It sends nothing and changes no state. Raises Failure."""
    task = load.find_valid(world.records(), name)
    if not task.agent:
        raise ConfigError(f'task "{task.name}" has no agent, and a command could act; use trigger')
    given = giving.fit(RunInput({("", ""): Message("someone", decoded(text))}), {})
    data, (env, secrets) = giving.for_an_agent(given, ()), environment_of(task, world.settings)
    question = asking.question(giving.prompt_of(task), data, (), task.converses)
    with failing_as(f"cannot run {task.agent.program}"), tempfile.TemporaryDirectory() as folder:
        call = toolless.prepare(task.agent, question, Path(folder), env)
        if world.settings.dry_run:
            return Tried(call.argv, question)
        (empty := Path(folder, "empty")).mkdir()
        done = processes.call(call.argv, task.timeout, env | call.variables, call.stdin, empty)
    reports = Reports()
    for line in done.out.splitlines():
        reports.read_line(line.rstrip())
    if not (report := reports.outcome({})) or report.error or done.status:
        why = (report and report.error) or answers.last_line(done.err.decode("utf-8", "replace"))
        raise Failure(f"{task.agent.program} failed: {answers.quoted(why, secrets) or done.status}")
    if not (said := asking.read_answer(report.structured or report.answer, task.converses)):
        words = answers.quoted(report.answer, secrets)
        raise Failure(f"the answer is not in its schema, so a run would fail: {words}")
    action = said.action if isinstance(said, TurnAnswer) else "answer"
    return Tried(call.argv, question, action, answers.mask(said.text, secrets), report.usage)


def forget(world: World, name: str, conversation: str) -> Task:
    """Its waiting messages and replies go too. Raises Failure."""
    name, record = world.find_even_if_removed(name)
    task = (record and record.task) or unlisted_task(name)
    if task.is_a_daemons:
        raise ConfigError(f'task "{name}" is emrgd\'s, and the tick keeps no content for it')
    found = [_erase_from_the_task(world, task, conversation)]
    for source, inbox in world.store(name).state.inboxes.items():
        if condition := world.conditions.get(source):
            found.append(condition.forget(world.directory, inbox.epoch, conversation))
    if not any(found):
        raise ConfigError(
            f'task "{name}" has nothing of a conversation "{shorten(conversation, 60)}"; '
            f"`emrg-tick answers {name}` shows each one's id as chat"
        )
    return task


def _erase_from_the_task(world: World, task: Task, conversation: str) -> bool:
    """Whether there was anything."""
    name, directory, journal = task.name, world.directory, Journal(world)
    memory = memories.file_of(name, conversation)
    with up_to_date(journal, task) as (store, status):
        state, now = store.state, world.clock()
        if status.busy or outbox.in_flight(state):
            raise Failure(f'task "{name}" is at work, so nothing was erased; try again')
        own = {
            source: tuple(id for id, one in inbox.items.items() if one.conversation == conversation)
            for source, inbox in state.inboxes.items()
        }
        entries = [entry for entry in state.outbox if entry.conversation == conversation]
        had_answers = erase(directory, name, conversation)
        if not (had_answers or entries or any(own.values()) or directory.read(memory)):
            return False
        state = by_hand.drop(task, state, {source: ids for source, ids in own.items() if ids})
        for source, ids in own.items():
            # Not even the conversation's id stays.
            state = state.with_items(source, dict.fromkeys(ids, DONE))
        for entry in entries:
            state, _ = outbox.drop(name, state, entry, now)
        why = "a conversation was erased by hand"
        journal.save_state(store, state, [Event(now, name, EventKind.DROPPED, why)])
        # The log of a command can hold its replies.
        logs = (own_file(name, ending) for ending in (LOG, f"{LOG}.1"))
        for file in (memory, *logs, *(payloads.file_of(name, entry.id) for entry in entries)):
            directory.remove(file)
    return True
