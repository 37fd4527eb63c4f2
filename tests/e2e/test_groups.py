"""Real ticks and triggers race for the places of a group, and of `--max-running`."""

import subprocess
from itertools import accumulate

import pytest

from tests.fakes import programs

pytestmark = programs.posix_only
COMMAND = "echo +$EMRG_TICK_TASK >>order; sleep 0.3; echo - >>order"


@pytest.mark.parametrize(
    ("fields", "options", "most"), [("group: g", [], 1), ("", ["--max-running", "2"], 2)]
)
def test_racing_ticks_never_pass_the_limit_and_starve_nothing(real, fields, options, most):
    real.write(
        "".join(f"- {{name: {n}, interval: 60, run: '{COMMAND}', {fields}}}\n" for n in "abcd")
    )
    order = real.home / "order"
    order.touch()
    for _ in range(30):
        real.now += 60
        argvs = [real.argv(*options)] * 3 + [real.argv("trigger", "a", *options)]
        racing = [subprocess.Popen([programs.command(), *argv, "--quiet"]) for argv in argvs]
        assert [process.wait() for process in racing] == [0] * 4
        if all(order.read_text().count(f"+{name}") >= 2 for name in "abcd"):
            break
    else:
        pytest.fail("a task starved")
    real.settle()
    assert max(accumulate(-1 if line == "-" else 1 for line in order.read_text().split())) == most
