"""A task's command. It notes its start, waits while `hold` exists, and fails if `fail` does."""

import os
import sys
import time

failing = os.path.exists("fail")
with open(f"started-{os.environ['EMRG_TICK_TASK']}", "a") as file:
    file.write(f"{os.getpid()} {os.environ['EMRG_TICK_TRIGGER_ID']}\n")
print("working", flush=True)
deadline = time.monotonic() + 120
while os.path.exists("hold") and time.monotonic() < deadline:
    time.sleep(0.02)
sys.exit(3 if failing else 0)
