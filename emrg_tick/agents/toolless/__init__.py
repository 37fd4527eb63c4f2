"""Starting an agent with no tools, and with nothing of the user's but the login.

Another one is a module with a `Program`, a line here, and its name in `tasks/fields.py`.
"""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from emrg_tick.agents.asking import Question
from emrg_tick.agents.toolless.base import Program
from emrg_tick.agents.toolless.claude import Claude
from emrg_tick.agents.toolless.codex import Codex
from emrg_tick.model.problems import Failure
from emrg_tick.model.task import Agent
from emrg_tick.model.words import dotted, shorten
from emrg_tick.system import processes
from emrg_tick.system.faults import failing_as

PROGRAMS: dict[str, Program] = {"claude": Claude(), "codex": Codex()}
_SECONDS = 30


class Call(NamedTuple):
    argv: list[str]
    stdin: bytes
    # They override the task's own.
    variables: dict[str, str]


def prepare(agent: Agent, question: Question, folder: Path, env: Mapping[str, str]) -> Call:
    """`folder` is private, and takes all that the agent writes. Raises Failure or OSError."""
    program = PROGRAMS[agent.use]
    variables = program.variables(folder, env)
    require_version(agent, {**env, **variables})
    return Call(*program.command(agent, question, folder, {**env, **variables}), variables)


def require_version(agent: Agent, env: Mapping[str, str]) -> tuple[int, ...]:
    """An older one may not heed what takes its tools away. Raises Failure."""
    oldest = PROGRAMS[agent.use].tried_on
    if not processes.find_program(agent.program, path=env.get("PATH", os.defpath)):
        raise Failure(
            f"the agent {agent.program} is not found; install it and run `emrg-tick install` "
            "again, or give its path in agent.program"
        )
    with failing_as(f"cannot start {agent.program}"):
        said = processes.call([agent.program, "--version"], _SECONDS, env)
    if not (found := re.search(rb"([0-9]{1,9})\.([0-9]{1,9})\.([0-9]{1,9})", said.out)):
        words = shorten(" ".join((said.err or said.out).decode("utf-8", "replace").split()), 200)
        raise Failure(f"{agent.program} does not tell its version: {words or 'it printed nothing'}")
    if (version := tuple(map(int, found.groups()))) < oldest:
        raise Failure(
            f"{agent.program} {dotted(version)} is too old to run without tools; "
            f"update it to {dotted(oldest)} or later"
        )
    return version
