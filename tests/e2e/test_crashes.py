"""A message leads to one run wherever the tick dies."""

import pytest

from tests.fakes import programs
from tests.fakes.crashes import crash_at_every_fourth_step


# On Windows, where a process starts slowly, one part runs.
@pytest.mark.parametrize("part", range(1 if programs.WINDOWS else 4))
@pytest.mark.parametrize(
    "failed_once",
    [False, True],
    ids=["new message", "given back"],
)
@pytest.mark.parametrize("runner", ["command", "emrgd"])
def test_a_message_leads_to_one_run_wherever_the_tick_dies(tmp_path, runner, failed_once, part):
    crash_at_every_fourth_step(tmp_path, part, runner, failed_once, "feishu")
