"""What `doctor` tries of a task's agent. It asks no model, and so costs nothing."""

import tempfile
from pathlib import Path

from emrg_tick.agents import giving, refusals, toolless
from emrg_tick.model.problems import Failure
from emrg_tick.model.settings import Settings
from emrg_tick.model.task import Task
from emrg_tick.model.words import dotted
from emrg_tick.runners.command import env_file
from emrg_tick.system import processes
from emrg_tick.system.faults import failing_as


def environment_of(task: Task, settings: Settings) -> tuple[dict[str, str], list[str]]:
    """As its runs have it, and the secrets in that. Raises Failure."""
    from_file = env_file.read(task.env_file)
    return settings.environment | from_file | task.env, env_file.secrets_among(from_file)


def try_agent(task: Task, settings: Settings) -> str:
    agent, (env, _) = task.agent, environment_of(task, settings)
    assert agent
    program = toolless.PROGRAMS[agent.use]
    giving.prompt_of(task)
    with failing_as(f"cannot try {agent.program}"), tempfile.TemporaryDirectory() as folder:
        env |= program.variables(Path(folder), env)
        version = toolless.require_version(agent, env)
        has_key = any(map(env.get, program.key_variables))
        if not has_key and processes.call([agent.program, *program.login_check], 30, env).status:
            cure = f"run `{refusals.login_command(agent.use)}`, or put an API key in env_file"
            raise Failure(f"{agent.program} is logged out; {cure}")
    found = f"{agent.program} {dotted(version)} has {'a key' if has_key else 'a login'}"
    if version[: len(program.tried_on)] > program.tried_on:
        found += f"; it is newer than {dotted(program.tried_on)}, which was tried"
    return found
