"""A stand-in for an agent: it answers its open rants and marks them completed."""

import json
import os
import sys
from pathlib import Path


def answered(line):
    """The line, with its rant completed if that is this task's. Any other line is kept."""
    try:
        rant = json.loads(line)
        if rant["agent"] != os.environ["EMRG_TICK_TASK"] or rant.get("status") == "completed":
            return line
    except (ValueError, KeyError, TypeError):
        return line
    print(f"Dealing with: {rant.get('message')}")
    return json.dumps(rant | {"status": "completed"})


sys.stdout.reconfigure(encoding="utf-8")
print(f"The prompt has {len(sys.stdin.buffer.read().split())} words.")
file = Path("rants.jsonl")
before = file.read_text("utf-8-sig").split("\n") if file.exists() else []
after = list(map(answered, before))
if after != before:
    file.write_text("\n".join(after), "utf-8")
else:
    print("Nothing is waiting.")
print("ROUND DONE")
