"""The one command that the inbox agent may run: a few uses of lark-cli, and its own memory.

An agent's permissions can only say how a command begins. After that, a second `--as` would speak
as the host and `--file` would send a file, so every word is checked here.
"""

import json
import shutil
import subprocess
import sys
from datetime import datetime
from pathlib import Path

MEMORY = Path(__file__).with_name("inbox-sweep.json")
SWITCHES = ["--json", "--no-reactions", "--page-all"]
# How each command begins, and the options that may follow, each with a value.
ALLOWED = {
    "recall": "",
    "remember": "--handled --swept",
    "auth status": "",
    "im +messages-search --as user": "--start --at-chatter-ids --chat-type",
    "im +chat-messages-list --as user": "--order --chat-id --start --page-token",
    "im +threads-messages-list --as user": "--order --thread --page-token",
    "im +messages-reply --as bot": "--message-id --text",
    "im +messages-send --as bot": "--user-id --text",
}


def options_of(argv):
    start = next((start for start in ALLOWED if argv[: len(start.split())] == start.split()), None)
    if not start:
        sys.exit(f"The command must begin with one of: {', '.join(ALLOWED)}.")
    options, words = {}, iter(argv[len(start.split()) :])
    for word in words:
        if word in ALLOWED[start].split():
            options[word] = value = next(words, "")
            if value.startswith("@") and not value.startswith("@@"):
                sys.exit("A value that begins with @ would name a file. Begin it with @@.")
        elif word not in SWITCHES:
            sys.exit(f"{word} is not allowed here.")
    return options


argv = sys.argv[1:]
options = options_of(argv)
memory = json.loads(MEMORY.read_bytes()) if MEMORY.exists() else {}
if argv[0] == "recall":
    print(json.dumps(memory | {"now": datetime.now().astimezone().isoformat(timespec="seconds")}))
elif argv[0] == "remember":
    handled = memory.get("handled", []) + options.get("--handled", "").split()
    swept = options.get("--swept", memory.get("swept"))
    MEMORY.write_text(json.dumps({"swept": swept, "handled": handled[-2000:]}))
else:
    sys.exit(subprocess.run([shutil.which("lark-cli") or "lark-cli", *argv]).returncode)
