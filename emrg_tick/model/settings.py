"""The shared options, checked and typed."""

from pathlib import Path

from emrg_tick.model.instants import Instant
from emrg_tick.model.value import Value


class Settings(Value):
    # Each option that was given, with all of its values.
    given: dict[str, list[str]]
    home: Path
    tasks: Path
    state_dir: Path
    daemon_url: str
    lark_cli: str
    check_timeout: float
    max_starts: int | None
    max_running: int | None
    max_cost_per_day: float | None
    on_problem: str | None
    ping_url: str | None
    # The values of `--env`; the environment that this process started with; and the two together.
    env: dict[str, str]
    inherited: dict[str, str]
    environment: dict[str, str]
    now: Instant | None
    dry_run: bool
    json: bool
    quiet: bool
    verbose: bool
    wait: bool
    # The `--env` values of the installed entry.
    entry_env: dict[str, str] = {}
