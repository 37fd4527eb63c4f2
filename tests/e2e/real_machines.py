"""The recipes for other machines, from the manual. Only `real_machines.sh` may run these."""

import json
import os
import re
from pathlib import Path

import pytest

from tests.fakes import programs
from tests.fakes.programs import ROOT, is_alive, until

PAGE = (ROOT / "docs" / "run-on-other-machines.md").read_text("utf-8")
SLURM, SSH, SSH_WITH_RESULTS = re.findall(r"(?s)```yaml\n(.*?)```", PAGE)
RECIPES = {"slurm": SLURM, "ssh": SSH}
# It does what its input says. It is a stand-in for the agent, on the far side.
AGENT = """#!/bin/sh
[ -n "$SLURM_JOB_ID$SSH_CONNECTION" ] || exit 99
eval "$(cat)"
"""


def reporting(answer):
    report = {"type": "result", "is_error": False, "result": answer, "total_cost_usd": 0.25}
    report["session_id"] = ""
    return f"printf '%s\\n' '{json.dumps(report)}'"


@pytest.fixture(params=RECIPES)
def give(request, real, user):
    """Writes the recipe, with this as its prompt."""
    Path("/srv/bin/claude").write_text(AGENT)
    Path("/srv/bin/claude").chmod(0o755)
    os.environ["PATH"] = f"/srv/bin:{os.environ['PATH']}"
    (user / ".agent.env").touch()
    real.write(RECIPES[request.param])
    return (real.home / "prompt.md").write_text


@pytest.mark.parametrize(
    ("prompt", "failure", "cost"),
    [
        (reporting("Fine.\nROUND DONE"), None, 0.25),
        (reporting("I could not."), 'its answer does not end in "ROUND DONE": I could not.', 0.25),
        ("echo it broke >&2; exit 7", "exit status 7", None),
    ],
    ids=["confirmed", "not confirmed", "failed"],
)
def test_input_output_confirm_cost_and_status_come_through(real, cli, give, prompt, failure, cost):
    give(prompt)
    assert cli("check", "--json").json["warnings"] == []
    cli("--wait")
    result = real.state("report").result
    assert result.reason.startswith(failure or "") and result.is_success is not bool(failure)
    assert result.usage.cost_usd == cost
    assert cost or "it broke" in cli("logs", "report").out


def test_results_come_back_over_ssh(real, cli):
    first = """sed 's/.*\\[\\("[^"]*"\\).*/{"handle": \\1, "result": "done"}/'"""
    Path("/srv/bin/index-scans").write_text(f"#!/bin/sh\n{first}\n")
    Path("/srv/bin/index-scans").chmod(0o755)
    os.environ["PATH"] = f"/srv/bin:{os.environ['PATH']}"
    real.write(SSH_WITH_RESULTS)
    (real.home / "scans").mkdir()
    for path in (real.home / "scans" / name for name in "ab"):
        path.touch()
        os.utime(path, (0, 0))
    assert cli("--wait").status == 0
    (left,) = cli("items", "report", "--json").json["items"]
    assert left["handle"] == str(path)


@pytest.mark.parametrize("how", ["timeout", "stop"])
def test_the_remote_command_and_its_children_are_ended(real, cli, give, how):
    give("sleep 600 & echo pids $$ $!; wait")
    if how == "timeout":
        cli("set", "report", "timeout=8")
    cli()
    pids = until(lambda: re.search(r"pids (\d+) (\d+)", cli("logs", "report").out)).groups()
    assert all(is_alive(int(pid)) for pid in pids)
    if how == "stop":
        assert cli("stop", "report").status == 0
    real.settle()
    until(lambda: not any(is_alive(int(pid)) for pid in pids))
    result = cli("status", "--json").json["tasks"][0]["last_result"]
    assert ("timed out" if how == "timeout" else "stopped by hand") in result
    until(lambda: programs.run("squeue", "--noheader").stdout == "")
