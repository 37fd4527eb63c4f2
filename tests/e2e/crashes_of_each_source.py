"""The crash test for the other conditions. It is slow, so only `make test-sources` runs it."""

import pytest

from tests.fakes.crashes import crash_at_every_fourth_step
from tests.fakes.sources import SOURCES


@pytest.mark.parametrize("part", range(4))
@pytest.mark.parametrize("condition", [name for name in SOURCES if name != "feishu"])
def test_an_item_leads_to_one_run_wherever_the_tick_dies(tmp_path, condition, part):
    crash_at_every_fourth_step(tmp_path, part, "command", False, condition)
