"""The example of ten jobs under a real cron. Only `real_cron.sh` may run this."""

import json
import os
import subprocess
import time
from pathlib import Path

from tests.agents.ten_jobs import point_the_jobs_at
from tests.fakes import programs
from tests.fakes.rig import Rig

REPORT = json.dumps(
    {
        "type": "result",
        "is_error": False,
        "session_id": "",
        "result": "ROUND DONE",
        "total_cost_usd": 2,
        # It fits the schema of a turn and that of a batch.
        "structured_output": {
            "action": "reply",
            "text": "Hi",
            "items": [{"number": 1, "result": "done"}],
        },
    }
)
# The nightly job fails once. Those of the checkout take a moment, so that an overlap would show.
AGENT = f"""#!/bin/sh
[ "$1" = --version ] && exec echo 2.1.358
echo "+$EMRG_TICK_TASK" >>~/order
[ $EMRG_TICK_TASK = nightly ] && mkdir ~/failed 2>/dev/null && exit 1
sleep 1
echo "-$EMRG_TICK_TASK" >>~/order
echo '{REPORT}'
"""


def emrg_tick(*words):
    done = programs.run(programs.command(), *words)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def make_it_ours(rig, tasks):
    """The slots are those of this minute's test."""
    for task in tasks:
        if "cron" in task:
            task["cron"] = time.strftime("%M * * * *", time.gmtime(rig.now + 120))
    rig.write(json.dumps(tasks, ensure_ascii=False))
    return {task["name"] for task in tasks}


def test_ten_jobs_run_under_cron(user):
    emrg_tick("init", "crontab")
    rig = Rig(user / ".emrg-tick")
    rig.now = time.time() - 900
    (user / "claude").write_text(AGENT)
    (user / "claude").chmod(0o755)
    os.environ["PATH"] = f"{user}:{Path(programs.command()).parent}:/usr/sbin:/usr/bin:/bin"
    sources, tasks = point_the_jobs_at(rig)
    names = make_it_ours(rig, tasks)
    rig.install_lark()
    # The first checks, and the slots with the failure, are dated back so that cron need not wait.
    for after in (0, 120):
        rig.now += after
        rig.installed("--wait")
    for source in sources.values():
        source.add()

    subprocess.run(["crontab", "-"], input=f'HOME={user}\nMAILTO=""\n'.encode(), check=True)
    emrg_tick(
        "install", "--scheduler", "cron", *rig.options, "--env", "GH_ENTERPRISE_TOKEN=made-up"
    )
    deadline = time.monotonic() + 200
    with subprocess.Popen(["cron", "-f"]) as cron:
        try:
            while {f"-{name}" for name in names} - set(
                order := (user / "order").read_text().split()
            ):
                assert time.monotonic() < deadline, order
                time.sleep(1)
        finally:
            cron.terminate()
    rig.settle()
    assert sorted(line for line in order if line[0] == "+") == sorted(
        f"+{name}" for name in [*names, "nightly"]
    )
    assert order.index("-triage") < order.index("+tidy") and order.index("-nightly") < order.index(
        "+report"
    )
    status = json.loads(emrg_tick("status", "--json"))
    assert [task["last_causes"] for task in status["tasks"] if task["name"] == "nightly"] == [
        ["retry"]
    ]
    (problem,) = status["problems"]
    assert problem.startswith('task "releases": its runs have cost $2.00')
