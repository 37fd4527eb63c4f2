"""The month's stand-in agent. It prints what Claude Code would, and logs what it did.

It does all of its items or none, and one bad item makes it fail.
"""

import json
import os
import sys
import time

with open("scene.json") as file:
    scene = json.load(file)
task, items = os.environ["EMRG_TICK_TASK"], []
if "EMRG_TICK_ITEMS" in os.environ:
    with open(os.environ["EMRG_TICK_ITEMS"]) as file:
        items = [handle for handles in json.load(file).values() for handle in handles]
elif task == "everything":
    items = scene["open"]

report = {"type": "result", "is_error": True, "session_id": "", "total_cost_usd": 0}
if scene["limit_ends"]:
    reset = time.strftime("%I:%M%p", time.gmtime(scene["limit_ends"])).lstrip("0").lower()
    result, report["api_error"] = "refused", "usage_limit_reached"
    report["result"] = f"You've hit your 5-hour limit · resets {reset} (UTC)"
elif scene["is_down"]:
    result, report["result"] = "refused", "API Error: Repeated 529 Overloaded errors."
elif set(items) & set(scene["bad"]):
    result, report["result"] = "failed", "API Error: 400 Could not process the input"
else:
    result = "ok"
    report |= {"is_error": False, "result": "Done.", "total_cost_usd": 0.25}
with open("runs.jsonl", "a") as log:
    print(
        json.dumps({"at": scene["now"], "task": task, "items": items, "result": result}), file=log
    )
print(json.dumps(report))
sys.exit(report["is_error"])
