"""A stand-in for Claude Code with a schema. It replies "Re: " and the new messages' texts.

It logs each call in the folder that it is given, and these files there steer it: `version`,
`logged-out`, `down`, `hold` (while that exists, it waits) and `answer` (JSON, or prose).
A message that says "poison" makes it fail, and one that says "thanks" makes it silent.
"""

import json
import os
import sys
import time

folder, argv = sys.argv[1], sys.argv[2:]


def steering(name):
    path = os.path.join(folder, name)
    if not os.path.exists(path):
        return None
    with open(path, encoding="utf-8") as file:
        return file.read()


def answer_to(data, schema):
    texts = [item["text"] for item in data["items"]]
    if (given := steering("answer")) is not None:
        return json.loads(given) if given.startswith("{") else None
    if "action" not in schema["properties"]:
        results = ["failed" if "poison" in text else "done" for text in texts]
        items = [{"number": n, "result": one, "reason": "odd"} for n, one in enumerate(results, 1)]
        return {"text": f"{len(texts)} read", "items": items}
    if any("poison" in text for text in texts):
        return {"action": "failed", "text": "It says poison."}
    if all("thanks" in text for text in texts):
        return {"action": "ignore", "text": "They only say thanks."}
    return {"action": "reply", "text": "Re: " + " + ".join(texts)}


if argv == ["--version"]:
    print(steering("version") or "2.1.358", "(Claude Code)")
    sys.exit()
if argv == ["auth", "status"]:
    sys.exit(steering("logged-out") is not None)

*files, last = json.loads(sys.stdin.buffer.read())["message"]["content"]
data = json.loads(last["text"].partition("\n")[2])
with open(argv[argv.index("--system-prompt-file") + 1], encoding="utf-8") as file:
    call = {"pid": os.getpid(), "data": data, "files": files, "instructions": file.read()}
call |= {"is_refused": steering("down") is not None, "cwd": os.listdir()}
with open(os.path.join(folder, f"call-{time.time_ns()}-{os.getpid()}"), "w") as file:
    json.dump(call, file)
deadline = time.monotonic() + 120
while steering("hold") is not None and time.monotonic() < deadline:
    time.sleep(0.02)

report = {"type": "result", "session_id": str(os.getpid()), "is_error": False, "result": "Prose."}
if call["is_refused"]:
    report |= {"is_error": True, "api_error_status": 529, "total_cost_usd": 0}
    report["result"] = "API Error: Repeated 529 Overloaded errors"
else:
    report["total_cost_usd"] = 0.25
    if answer := answer_to(data, json.loads(argv[argv.index("--json-schema") + 1])):
        report["structured_output"] = answer
print(json.dumps(report))
sys.exit(report["is_error"])
