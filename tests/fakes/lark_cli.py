"""A stand-in for lark-cli that answers, and refuses, as the real one does.

As a program, its first argument is a JSON file that describes the account.
"""

import json
import re
import subprocess
import sys
import time
from datetime import datetime

HOST = "ou_host"
SCOPES = "search:message im:message.reactions:read offline_access"
FLAGS = {"--no-reactions", "--page-all", "--json"}
VALUED = {"--as", "--start", "--at-chatter-ids", "--chat-type"}


def error(status, message, hint=""):
    body = {"ok": False, "error": {"type": "api", "message": message, "hint": hint}}
    return status, "", "[lark-cli] a plain line comes first\n" + json.dumps(body, indent=2)


def answer(argv, account):
    """The exit status, stdout and stderr."""
    login, scopes = account.get("login", "ready"), account.get("scopes", SCOPES)
    available = login in ("ready", "needs_refresh")
    if argv == ["auth", "status", "--json"]:
        user = {"status": login, "available": available, "openId": HOST, "scope": scopes}
        return 0, json.dumps({"identities": {"user": user}}), ""
    if argv[:2] != ["im", "+messages-search"]:
        return error(2, f"unknown command {argv[:2]}")
    given, words = {}, iter(argv[2:])
    for word in words:
        if word not in FLAGS | VALUED:
            return error(2, f"unknown flag {word}")
        given[word] = next(words) if word in VALUED else True
    if given.get("--as") != "user" or not available:
        return error(3, "a user login is needed")
    if missing := [scope for scope in SCOPES.split()[:2] if scope not in scopes.split()]:
        return error(3, f"missing required scope(s): {missing[0]}", "log in again")
    if not re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[+-]\d\d:\d\d", given.get("--start", "")):
        return error(2, "--start is not a valid time")
    start = datetime.fromisoformat(given["--start"]).timestamp()
    found = [m for m in account.get("messages", []) if m["at"] >= start and matches(m, given)]
    most = 800 if "--page-all" in given else 20
    data = {"total": len(found), "has_more": len(found) > most, "messages": found[:most]}
    return 0, json.dumps({"ok": True, "data": data, "_notice": {}}), "[lark-cli] searching\n"


def matches(message, given):
    if "--chat-type" in given and message["chat_type"] != given["--chat-type"]:
        return False
    wanted = given.get("--at-chatter-ids")
    mentioned = [mention["id"] for mention in message["mentions"] or ()]
    return not wanted or wanted in mentioned or "@all" in message["content"]


def main(path, argv):
    with open(path, encoding="utf-8") as file:
        account = json.load(file)
    with open(path + ".calls", "a", encoding="utf-8") as log:
        log.write(json.dumps(argv) + "\n")
    if account.get("hang"):
        # Like the npm launcher, it waits for a child that would outlive it.
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(120)"])
        with open(path + ".child", "w") as file:
            file.write(str(child.pid))
        time.sleep(120)
    status, out, err = answer(argv, account)
    sys.stdout.buffer.write(out.encode())
    sys.stderr.buffer.write(err.encode())
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
