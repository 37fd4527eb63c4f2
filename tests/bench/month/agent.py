"""The month's stand-in for Claude Code, as a command and as an `agent`. It logs each call.

A refusal is printed as the real program has printed it. An item is known by the number in its
name or its text.
"""

import json
import os
import re
import sys
import zlib

home = sys.argv[1]
with open(f"{home}/scene.json") as file:
    scene = json.load(file)
call = {"at": scene["now"], "task": os.environ["EMRG_TICK_TASK"], "done": [], "shown": []}
report = {"type": "result", "session_id": str(os.getpid()), "is_error": False, "result": "Done."}


def numbers_in(text):
    return list(map(int, re.findall(r"#(\d+)", text)))


def is_skipped(number):
    return zlib.crc32(f"{number} {scene['now']}".encode()) / 2**32 < scene["skip_rate"]


def work_as_a_command():
    handles = []
    if "EMRG_TICK_ITEMS" in os.environ:
        with open(os.environ["EMRG_TICK_ITEMS"]) as file:
            handles = [handle for own in json.load(file).values() for handle in own]
    items = {int(os.path.basename(handle).partition(".")[0]): handle for handle in handles}
    if not scene["reports"]:
        report["is_error"] = not items.keys().isdisjoint(scene["bad"])
        call["done"] = [] if report["is_error"] else list(items)
        return
    for number in (one for one in items if not is_skipped(one)):
        is_bad = number in scene["bad"]
        line = {"handle": items[number], "result": "failed" if is_bad else "done", "reason": "odd"}
        with open(os.environ["EMRG_TICK_RESULTS"], "a") as results:
            print(json.dumps(line), file=results)
        call["done"] += [] if is_bad else [number]


def work_as_an_agent():
    given = json.load(sys.stdin)["message"]["content"][-1]["text"]
    items = json.loads(given.partition("\n")[2])["items"]
    new = {numbers_in(item["text"])[0]: item for item in items}
    call["shown"] = numbers_in(given)
    if call["task"] == "digest":
        call["done"] = [number for number in new if not is_skipped(number)]
        answer = {"items": [{"number": new[n]["number"], "result": "done"} for n in call["done"]]}
    else:
        call["done"], call["is_silent"] = list(new), all("thanks" in o["text"] for o in items)
        answer = {"action": "ignore" if call["is_silent"] else "reply"}
    report["structured_output"] = answer | {"text": " ".join(f"#{n}" for n in call["done"])}


if scene["refusal"]:
    print(scene["refusal"])
    sys.exit(1)
work_as_an_agent() if sys.argv[2:] else work_as_a_command()
if report["is_error"]:
    report["result"] = "API Error: 400 Could not process the input"
with open(f"{home}/calls.jsonl", "a") as log:
    log.write(json.dumps(call) + "\n")
print(json.dumps(report | {"total_cost_usd": 0.25}))
sys.exit(report["is_error"])
