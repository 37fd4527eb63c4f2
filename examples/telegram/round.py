"""`round.py AGENT...` gives the run's one update to the agent. `round.py` alone sends the reply."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.error import HTTPError, URLError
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
# The chat of each update is noted here, since Telegram may forget it before the reply gets through.
CHATS = Path("chats")
# With this exit status the tick holds the reply for you. With any other it tries again.
HOLD = 65


def call(method, **parameters):
    data = urlencode(parameters).encode()
    with urlopen(f"{API}/bot{TOKEN}/{method}", data, timeout=60) as answer:
        return json.load(answer)["result"]


def content_of(own):
    for _ in range(3):
        # Within half a second of another call, such as the tick's, Telegram gives only one.
        time.sleep(0.6)
        updates = {update.pop("update_id"): update for update in call("getUpdates", timeout=0)}
        if own in updates:
            return next(iter(updates[own].values()))
    sys.exit(f"Telegram no longer has update {own}")


def ask(agent, own):
    message = content_of(own)
    # A button's press holds the message that has the button.
    chat = message.get("message", message).get("chat") or message["from"]
    CHATS.mkdir(exist_ok=True)
    (CHATS / str(own)).write_text(str(chat["id"]))
    text = next(filter(None, map(message.get, ("text", "caption", "data", "query"))), "")
    prompt = sys.stdin.buffer.read() + b"\n-----\n\n" + text.encode("utf-8", "replace")
    program = shutil.which(agent[0]) or agent[0]
    sys.exit(subprocess.run([program, *agent[1:]], input=prompt).returncode)


def can_be_tried_again(error):
    """Only if the text has surely not arrived."""
    if isinstance(error, HTTPError):
        return error.code == 429 or error.code >= 500
    return isinstance(error, URLError)


def reply(own):
    chat, text = (CHATS / str(own)).read_text(), sys.stdin.buffer.read().decode().strip()
    for start in range(0, len(text), PART):
        try:
            call("sendMessage", chat_id=chat, text=text[start : start + PART])
        except OSError as error:
            print(f"Telegram's sendMessage failed: {error}", file=sys.stderr)
            sys.exit(1 if can_be_tried_again(error) and not start else HOLD)
    # The reply has arrived, so nothing may fail now. A later reply confirms what this one does not.
    with suppress(Exception):
        (CHATS / str(own)).unlink()
        confirm(own)


def confirm(own):
    """An offset confirms every update before it, so it stops at the first that needs a run."""
    items = [sys.executable, "-m", "emrg_tick", "items", os.environ["EMRG_TICK_TASK"], "--json"]
    listed = json.loads(subprocess.check_output(items))["items"]
    waiting = [int(one["handle"]) for one in listed if one["condition"] == "telegram"]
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
