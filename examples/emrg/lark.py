"""The one command that the inbox agent may run: a few uses of lark-cli, and its own memory.

An agent's permissions can only say how a command begins. After that, a second `--as` would speak
as the host and `--file` would send a file, so every word is checked here.
"""

import json
import re
import shutil
import subprocess
import sys
from datetime import datetime, timedelta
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
            if word != "--text" and value.startswith("@"):
                sys.exit(f"The value of {word} begins with @, so it would name a file.")
        elif word in SWITCHES:
            options[word] = None
        else:
            sys.exit(f"{word} is not allowed here.")
    return start, options


def as_content(text):
    """Some versions of lark-cli read a file for a --text that begins with @. None does for JSON.

    The characters that the launcher on Windows would act on are written as JSON's escapes.
    """
    return re.sub(r"[&|<>^%!]", lambda found: f"\\u{ord(found[0]):04x}", json.dumps({"text": text}))


def time_of(text):
    try:
        return datetime.fromisoformat(text).astimezone()
    except ValueError:
        sys.exit(f"{text} is not a time. Give the `now` that recall printed.")


def recall(memory):
    now = datetime.now().astimezone().replace(microsecond=0)
    start = now - timedelta(days=1)
    if not memory:
        # This file was written at the installation, and no older message is to be answered.
        installed = datetime.fromtimestamp(int(Path(__file__).stat().st_mtime)).astimezone()
        memory = {"first_start": min(now, max(start, installed)).isoformat()}
        MEMORY.write_text(json.dumps(memory))
    if last := memory.get("swept") or memory.get("first_start"):
        start = min(start, time_of(last) - timedelta(hours=1))
    if "first_start" in memory:
        start = max(start, time_of(memory["first_start"]))
    times = {"now": now.isoformat(), "start": start.isoformat(timespec="seconds")}
    print(json.dumps(times | {"handled": memory.get("handled", [])}))


def remember(memory, options):
    memory["handled"] = (memory.get("handled", []) + options.get("--handled", "").split())[-2000:]
    if "--swept" in options:
        memory["swept"] = time_of(options["--swept"]).isoformat()
    MEMORY.write_text(json.dumps(memory))


def call_lark(command, options):
    if "--text" in options:
        options |= {"--msg-type": "text", "--content": as_content(options.pop("--text"))}
    words = [word for option in options.items() for word in option if word is not None]
    program = shutil.which("lark-cli") or sys.exit("lark-cli is not on PATH.")
    sys.exit(subprocess.run([program, *command.split(), *words]).returncode)


command, options = options_of(sys.argv[1:])
memory = json.loads(MEMORY.read_bytes()) if MEMORY.exists() else {}
if command == "recall":
    recall(memory)
elif command == "remember":
    remember(memory, options)
else:
    call_lark(command, options)
