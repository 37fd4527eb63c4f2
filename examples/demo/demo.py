"""Real ticks in a scratch folder, with --now standing in for the wait between them."""

import json
import os
import subprocess
import sys
import tempfile
from datetime import date
from pathlib import Path

# A second task, whose command and whose on_success are the two scripts below.
TASK = """
- name: scans
  when: {files: {path: scans}}
  items: 10
  run: [PYTHON, index.py]
  on_success: [PYTHON, post.py]
"""
SCRIPTS = {
    "index.py": """
import json, os, pathlib
with open(os.environ["EMRG_TICK_RESULTS"], "a") as results:
    for path in json.loads(pathlib.Path(os.environ["EMRG_TICK_ITEMS"]).read_bytes())["files"]:
        if text := pathlib.Path(path).read_text():
            print(f"{os.path.basename(path)}: {text}")
        result = {"result": "done"} if text else {"result": "failed", "reason": "it is blank"}
        print(json.dumps({"handle": path} | result), file=results)
""",
    "post.py": """
import os, sys
if os.path.exists("offline"):
    sys.exit("502 Bad Gateway")
with open("posted.txt", "a") as posted:
    posted.write(sys.stdin.read())
""",
}
SCANS = {"invoice.txt": "An invoice for 40 euros.", "letter.txt": "A letter.", "blank.txt": ""}


class Demo:
    def __init__(self, home):
        self.home = Path(home)
        own = {name: value for name, value in os.environ.items() if "EMRG_TICK_" not in name}
        self.env = own | {"EMRG_TICK_HOME": home}

    def run(self, at, *words, **options):
        argv = [sys.executable, "-m", "emrg_tick", "--now", f"{date.today()}T{at}", *words]
        # A tick that has waited for a failed run exits with 1.
        if subprocess.run(argv, env=self.env, check=False, **options).returncode > 1:
            sys.exit("The demo has broken off.")

    def step(self, at, story, *words):
        print(f"\n# {at}  {story}\n$ emrg-tick {' '.join(words)}", flush=True)
        self.run(at, *words, stderr=subprocess.STDOUT)

    def wake_early(self):
        self.run("09:00", "init", capture_output=True)
        self.step("09:00", "The task has never run, so the first tick starts it.", "--wait")
        self.step("09:10", "Now it sleeps for four hours.", "--dry-run")
        rant = {"agent": "helper", "message": "The nightly report is missing."}
        (self.home / "rants.jsonl").write_text(json.dumps(rant) + "\n")
        self.step("09:11", "A rant has arrived, and the next tick wakes the task.", "--wait")
        self.step("09:11", "This is what its command said.", "answers", "-n", "1")

    def add_scans(self):
        with (self.home / "tasks.yml").open("a", encoding="utf-8") as tasks:
            tasks.write(TASK.replace("PYTHON", json.dumps(sys.executable, ensure_ascii=False)))
        for name, text in SCRIPTS.items():
            (self.home / name).write_text(text)
        (self.home / "scans").mkdir()
        for name, text in SCANS.items():
            (self.home / "scans" / name).write_text(text)
            os.utime(self.home / "scans" / name, (0, 0))

    def deliver_late(self):
        (offline := self.home / "offline").touch()
        story = "A second task gets three scans. One is bad, and its destination is down."
        self.step("09:12", story, "--wait")
        self.step("09:12", "The answer about the good scans waits in the outbox.", "outbox")
        offline.unlink()
        self.step("09:14", "The destination is back. The tick sends it, with no run.", "--wait")
        print(f"$ cat posted.txt\n{(self.home / 'posted.txt').read_text()}", end="", flush=True)

    def set_aside(self):
        self.step("09:23", "The bad scan is tried again after ten minutes.", "--wait")
        self.step("10:24", "It has its last try after an hour, and is set aside.", "--wait")
        self.step("10:25", "One page says what needs you.", "status", "--since", "09:00")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="emrg-tick-demo-") as scratch:
        demo = Demo(scratch)
        demo.wake_early()
        demo.add_scans()
        demo.deliver_late()
        demo.set_aside()
