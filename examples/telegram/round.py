"""One round: have the agent answer each update that woke it, and then confirm those updates."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import urlopen

AGENT = [shutil.which(sys.argv[1]) or sys.argv[1], *sys.argv[2:]]
DONE = "ROUND DONE"
TOKEN = Path(os.environ["TELEGRAM_TOKEN_FILE"]).expanduser().read_text("utf-8-sig").strip()
API = os.environ.get("TELEGRAM_API", "https://api.telegram.org")


def call(method, **parameters):
    with urlopen(f"{API}/bot{TOKEN}/{method}?{urlencode(parameters)}", timeout=60) as answer:
        return json.load(answer)["result"]


def answer(message):
    """If the agent fails, so does the round. Its report is printed, for the tick to add up."""
    text = message.get("text") or message.get("caption", "")
    prompt = Path("prompt.md").read_text("utf-8") + "\n-----\n\n" + text
    done = subprocess.run(AGENT, input=prompt.encode("utf-8", "replace"), stdout=subprocess.PIPE)
    sys.stdout.buffer.write(done.stdout)
    reply, is_done, _ = json.loads(done.stdout or "{}").get("result", "").rpartition(DONE)
    if done.returncode or not is_done:
        sys.exit(1)
    send(message["chat"]["id"], reply.strip("*_ \n"))


def send(chat, text):
    try:
        call("sendMessage", chat_id=chat, text=text)
    except HTTPError as error:
        if error.code not in (400, 403):
            raise
        # The sender has blocked the bot, say. Trying again would only pay for another answer.
        print(f"Telegram refused the reply to chat {chat}: {error}\n{text}", file=sys.stderr)


wanted = json.loads(Path(os.environ["EMRG_TICK_ITEMS"]).read_bytes())["telegram"]
for update in call("getUpdates", timeout=0):
    if str(update["update_id"]) in wanted:
        message = update.get("message") or update.get("edited_message") or update["channel_post"]
        answer(message)
        # This confirms it and all before it. Later ones are left for the tick to find.
        call("getUpdates", offset=update["update_id"] + 1, timeout=0)
print(DONE)
