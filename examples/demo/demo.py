"""Real ticks in a scratch folder, with --now standing in for the wait between them."""

import json
import os
import subprocess
import sys
import tempfile
import time
from datetime import date
from pathlib import Path


def main(home):
    env = {name: value for name, value in os.environ.items() if not name.startswith("EMRG_TICK_")}

    def emrg_tick(at, *words, **options):
        argv = [sys.executable, "-m", "emrg_tick", "--home", home, "--now", f"{date.today()}T{at}"]
        return subprocess.run([*argv, *words], env=env, check=True, **options)

    def step(story, at, *words):
        print(f"\n# {at}  {story}\n$ emrg-tick {' '.join(words)}".rstrip(), flush=True)
        emrg_tick(at, *words)
        while b'"running"' in emrg_tick(at, "status", "--json", capture_output=True).stdout:
            time.sleep(0.1)

    emrg_tick("09:00", "init", capture_output=True)
    step("The task has never run, so the first tick starts it.", "09:00")
    step("Now it sleeps for four hours.", "09:10", "--dry-run")
    rant = {"agent": "helper", "status": "pending", "message": "The nightly report is missing."}
    Path(home, "rants.jsonl").write_text(json.dumps(rant) + "\n")
    step("A rant has arrived, and the next tick wakes the task early.", "09:11")
    step("This is what its command printed.", "09:11", "logs", "helper")
    step("The rant is completed, so the task sleeps again.", "09:12", "why", "helper")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="emrg-tick-demo-") as scratch:
        main(scratch)
