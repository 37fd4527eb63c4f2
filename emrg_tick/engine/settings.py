"""Checking the shared options, and turning them into settings."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from emrg_tick.model import instants
from emrg_tick.model.instants import DAY, Instant
from emrg_tick.model.problems import ConfigError
from emrg_tick.model.settings import Settings
from emrg_tick.model.words import DOLLARS_ADVICE, is_url, parse_dollars
from emrg_tick.options import OPTIONS, Given, locate


def resolve(given: Given, environment: Mapping[str, str] = os.environ) -> Settings:
    """Raises ConfigError for a value that cannot be used."""
    last = {name: values[-1] for name, values in given.items()}
    for name, value in last.items():
        if not value and OPTIONS[name][0]:
            raise ConfigError(f"--{name} needs a value: --{name} {OPTIONS[name][0]}")
    if "quiet" in given and "verbose" in given:
        raise ConfigError("--quiet and --verbose contradict each other; give one")
    home, tasks, state_dir = map(Path, locate(given))
    budget, ping, now = last.get("max-cost-per-day"), last.get("ping-url"), last.get("now")
    env = dict(map(_variable, given.get("env", ())))
    return Settings(
        given=given,
        home=home,
        tasks=tasks,
        state_dir=state_dir,
        daemon_url=_url("daemon-url", last.get("daemon-url", "ws://127.0.0.1:56031"), "ws"),
        lark_cli=os.path.expanduser(last.get("lark-cli", "lark-cli")),
        check_timeout=_timeout(last.get("check-timeout", "120")),
        max_starts=_number_of_runs("max-starts", last),
        max_running=_number_of_runs("max-running", last),
        max_cost_per_day=_dollars(budget) if budget else None,
        on_problem=last.get("on-problem"),
        ping_url=_url("ping-url", ping, "http") if ping else None,
        env=env,
        inherited=dict(environment),
        environment={**environment, **env},
        now=_instant(now) if now else None,
        dry_run="dry-run" in given,
        json="json" in given,
        quiet="quiet" in given,
        verbose="verbose" in given,
        wait="wait" in given,
    )


def _timeout(text: str) -> float:
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text) and 0 < float(text) <= DAY:
        return float(text)
    raise ConfigError(f'--check-timeout is "{text}"; write seconds, above 0 and up to {DAY}')


def _number_of_runs(option: str, given: dict[str, str]) -> int | None:
    if option not in given:
        return None
    if re.fullmatch(r"[1-9][0-9]{0,8}", given[option]):
        return int(given[option])
    raise ConfigError(f'--{option} is "{given[option]}"; write a whole number, at least 1')


def _dollars(text: str) -> float:
    if amount := parse_dollars(text):
        return amount
    raise ConfigError(f'--max-cost-per-day is "{text}"; {DOLLARS_ADVICE}')


def _url(option: str, text: str, scheme: str) -> str:
    if is_url(text, scheme):
        return text
    # A ping's URL is a secret.
    found = "not valid" if option == "ping-url" else f'"{text}"'
    raise ConfigError(f"--{option} is {found}; write a URL such as {scheme}://host:port/")


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise ConfigError(f'--env is "{text}"; write NAME=VALUE')
    return name, value


def _instant(text: str) -> Instant:
    with suppress(ValueError):
        if datetime.fromisoformat(text).year in instants.YEARS:
            return instants.parse(text)
        years = f"{instants.YEARS[0]} to {instants.YEARS[-1]}"
        raise ConfigError(f'--now is "{text}"; the years that it takes are {years}')
    raise ConfigError(f'--now is "{text}"; write an instant such as 2026-10-28T11:05:00+08:00')
