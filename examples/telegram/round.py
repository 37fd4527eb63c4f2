"""`round.py AGENT...` gives the run's one update to the agent. `round.py` alone sends the reply."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

TOKEN = Path(os.environ["TELEGRAM_TOKEN_FILE"]).expanduser().read_text("utf-8-sig").strip()
API = os.environ.get("TELEGRAM_API", "https://api.telegram.org")
# A report in Claude Code's form, for a run that started no agent and so cost nothing.
NOTHING_TO_DO = {
    "type": "result",
    "is_error": False,
    "session_id": "",
    "result": "ROUND DONE",
    "total_cost_usd": 0,
}
# Telegram takes 4,096 UTF-16 units in a message.
PART = 2000


def call(method, **parameters):
    data = urlencode(parameters).encode()
    try:
        with urlopen(f"{API}/bot{TOKEN}/{method}", data, timeout=60) as answer:
            return json.load(answer)["result"]
    except OSError as error:
        sys.exit(f"Telegram's {method} failed: {error}")


def unconfirmed(own):
    """What each update holds, by its id."""
    for _ in range(3):
        # Within half a second of another call, such as the tick's, Telegram gives only one.
        time.sleep(0.6)
        updates = {update.pop("update_id"): update for update in call("getUpdates", timeout=0)}
        if own in updates:
            return {id: next(iter(update.values())) for id, update in updates.items()}
    sys.exit(f"Telegram no longer has update {own}")


def ask(agent, own):
    message = unconfirmed(own)[own]
    text = next(filter(None, map(message.get, ("text", "caption", "data", "query"))), "")
    prompt = sys.stdin.buffer.read() + b"\n-----\n\n" + text.encode("utf-8", "replace")
    program = shutil.which(agent[0]) or agent[0]
    sys.exit(subprocess.run([program, *agent[1:]], input=prompt).returncode)


def reply(own):
    updates, text = unconfirmed(own), sys.stdin.buffer.read().decode().strip()
    # A button's press holds the message that has the button.
    message = updates[own].get("message", updates[own])
    chat = message.get("chat") or message["from"]
    for start in range(0, len(text), PART):
        call("sendMessage", chat_id=chat["id"], text=text[start : start + PART])
    # An offset confirms every update before it, so it stops at the first that still needs a run.
    items = [sys.executable, "-m", "emrg_tick", "items", os.environ["EMRG_TICK_TASK"], "--json"]
    open_items = {item["handle"] for item in json.loads(subprocess.check_output(items))["items"]}
    waiting = [id for id in updates if id != own and str(id) in open_items]
    call("getUpdates", offset=min([own + 1, *waiting]), timeout=0)


ids = json.loads(Path(os.environ["EMRG_TICK_ITEMS"]).read_bytes())["telegram"]
if not ids:
    print(json.dumps(NOTHING_TO_DO))
elif len(ids) > 1:
    sys.exit("round.py answers one update a run; give the task `items: 1`")
elif sys.argv[1:]:
    ask(sys.argv[1:], int(ids[0]))
else:
    reply(int(ids[0]))
