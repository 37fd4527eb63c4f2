"""A stand-in for an agent: it answers its open rants and marks them completed."""

import json
import os
from pathlib import Path

file = Path("rants.jsonl")
lines = file.read_text("utf-8").splitlines() if file.exists() else []
rants = [json.loads(line) for line in lines if line.strip()]
mine = [rant for rant in rants if rant.get("agent") == os.environ["EMRG_TICK_TASK"]]
waiting = [rant for rant in mine if rant.get("status") != "completed"]
for rant in waiting:
    print(f"Dealing with: {rant['message']}")
    rant["status"] = "completed"
if waiting:
    file.write_text("".join(json.dumps(rant) + "\n" for rant in rants), "utf-8")
else:
    print("Nothing is waiting.")
