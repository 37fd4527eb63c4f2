"""A stand-in for lark-cli that answers, and refuses, as the real one does.

As a program, its first argument is a JSON file that describes the account. Beside that file it
keeps `.calls`, the argv of each call, and `.sent`, the messages that were sent.
"""

import json
import math
import os
import re
import sys
import time
from datetime import datetime

HOST, APP = "ou_host", "cli_bot"
SEARCH_SCOPES = ["search:message", "im:message.reactions:read"]
LIST_SCOPES = ["im:message.group_msg:get_as_user", "im:message.p2p_msg:get_as_user"]
FETCH_SCOPES = [*LIST_SCOPES, "im:message:readonly"]
SPEAK_SCOPES = ["im:message.send_as_user", "im:message"]
SCOPES = " ".join([*SEARCH_SCOPES, *FETCH_SCOPES, "offline_access"])
BOT_SCOPES = "im:message:send_as_bot"
EXPIRES = "2026-11-25T10:00:00+00:00"
# The oldest that the manual allows. An account may give another as its "version".
VERSION = "1.0.77"
FLAGS = {"--no-reactions", "--page-all", "--json"}
VALUES = {
    "--as": "user|bot",
    "--order": "asc|desc",
    "--page-size": "[1-9]|[1-4][0-9]|50",
    "--message-id": r"om_\S+",
    "--chat-id": r"oc_\S+",
    "--thread": r"omt?_\S+",
    "--type": "image|file",
    "--msg-type": "text",
    "--file-key": r"[^/\\]+",
    "--output": r"(?![/\\]|\.\.).+",
    "--idempotency-key": ".{1,50}",
}


class Refused(Exception):
    """Its arguments are those of `error`."""


def error(status, message, hint="", more=None):
    body = {"ok": False, "error": {"type": "api", "message": message, "hint": hint} | (more or {})}
    if code := re.match(r"\[(\d+)\]", message):
        body["error"]["code"] = int(code[1])
    return status, "", "[lark-cli] a plain line comes first\n" + json.dumps(body, indent=2)


def answer(argv, account):
    """The exit status, stdout and stderr."""
    if argv == ["--version"]:
        return 0, f"lark-cli version {account.get('version', VERSION)}\n", ""
    try:
        if tuple(argv[:2]) not in COMMANDS:
            raise Refused(2, f"unknown command {argv[:2]}")
        command, required, optional = COMMANDS[tuple(argv[:2])]
        body = command(options(argv[2:], required.split(), optional.split()), account)
    except Refused as refusal:
        return error(*refusal.args)
    return 0, json.dumps(body), "[lark-cli] working\n"


def options(argv, required, optional):
    given, words = {}, iter(argv)
    for word in words:
        if word not in required + optional:
            raise Refused(2, f"unknown flag {word}")
        given[word] = True if word in FLAGS else next(words)
        if word in VALUES and not re.fullmatch(VALUES[word], given[word]):
            raise Refused(2, f"invalid value for {word}")
    if missing := [flag for flag in required if flag not in given]:
        raise Refused(2, f"{missing[0]} is required")
    return given


def is_before(account, patch):
    number = account.get("version", VERSION).rpartition(".")[2]
    return number.isdecimal() and int(number) < patch


def text_of(given, account):
    if ("--text" in given) == ("--content" in given):
        raise Refused(2, "give one of --text and --content")
    if "--content" in given:
        return json.loads(given["--content"])["text"]
    text = given["--text"]
    if is_before(account, 97) or not text.startswith("@"):
        return text
    if not text.startswith("@@"):
        raise Refused(2, f"cannot read the file {text[1:]}")
    return text[1:]


def is_logged_in(account):
    return account.get("login", "ready") in ("ready", "needs_refresh")


def lacking(account, scopes):
    return [scope for scope in scopes if scope not in account.get("scopes", SCOPES).split()]


def need_user(given, account, scopes):
    if given.get("--as") != "user" or not is_logged_in(account):
        raise Refused(3, "a user login is needed")
    if missing := lacking(account, scopes):
        raise Refused(3, f"missing required scope(s): {missing[0]}", "log in again")


def start_of(given):
    if not re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[+-]\d\d:\d\d", given.get("--start", "")):
        raise Refused(2, "--start is not a valid time")
    return datetime.fromisoformat(given["--start"]).timestamp()


def ok(data):
    return {"ok": True, "data": data, "_notice": {}}


def page(messages, given, size, most):
    first = int(given.get("--page-token", 0))
    end = first + (most if "--page-all" in given else size)
    more = len(messages) > end
    token = str(end) if more else ""
    shown = messages[first:end]
    return {"total": len(shown), "has_more": more, "page_token": token, "messages": shown}


def configure(given, account):
    return ok({})


def log_in(given, account):
    account.update(login="ready", scopes=f"{given['--scope']} offline_access")
    return ok({})


def auth_status(given, account):
    user = {
        "status": account.get("login", "ready"),
        "available": is_logged_in(account),
        "openId": HOST,
        "scope": account.get("scopes", SCOPES),
        "refreshExpiresAt": account.get("expires", EXPIRES),
    }
    return {"appId": APP, "identities": {"user": user}}


def search(given, account):
    need_user(given, account, SEARCH_SCOPES)
    if account.get("over_quota"):
        raise Refused(1, "[99991403] the monthly quota is used up")
    start = start_of(given)
    found = [m for m in account.get("messages", []) if m["at"] >= start and matches(m, given)]
    data = page(found, given, 20, 800)
    hits = len(data["messages"])
    # Pages of 20, fetches of 50 and a look-up of the chats, as Feishu counts them.
    calls = math.ceil(hits / 20) + math.ceil(hits / 50) + 1
    account["api_calls"] = account.get("api_calls", 0) + calls
    if hits and (lacking(account, FETCH_SCOPES) or account.get("fetch_fails")):
        data["message_ids"] = [message["message_id"] for message in data.pop("messages")]
        data["note"] = "failed to fetch message details"
    return ok(data)


def matches(message, given):
    if "--chat-type" in given and message["chat_type"] != given["--chat-type"]:
        return False
    wanted = given.get("--at-chatter-ids")
    mentioned = [mention["id"] for mention in message["mentions"] or ()]
    return not wanted or wanted in mentioned or "@all" in message["content"]


def everything(account):
    return sorted(account.get("messages", []) + account.get("sent", []), key=lambda m: m["at"])


def in_pages(found, given, account, default_order):
    if refusal := account.get("list_refusal"):
        raise Refused(*refusal)
    found = found if given.get("--order", default_order) == "asc" else found[::-1]
    return ok(page(found, given, int(given.get("--page-size", 50)), 2000))


def list_chat(given, account):
    if "--page-all" in given and is_before(account, 82):
        raise Refused(2, "unknown flag --page-all")
    need_user(given, account, FETCH_SCOPES)
    start = start_of(given) if "--start" in given else 0
    # Replies within a thread are not listed with their chat.
    found = [
        message
        for message in everything(account)
        if message.get("chat_id") == given["--chat-id"] and message["at"] >= start
        if "thread_id" not in message
    ]
    return in_pages(found, given, account, "desc")


def list_thread(given, account):
    need_user(given, account, FETCH_SCOPES)
    found = [m for m in everything(account) if m.get("thread_id") == given["--thread"]]
    return in_pages(found, given, account, "asc")


def download(given, account):
    """`files` has each one's bytes in hexadecimal, by its key."""
    need_user(given, account, ["im:message:readonly"])
    key, name = given["--file-key"], given["--output"]
    if key not in account.get("files", {}) or (given["--type"] == "image") != key.startswith(
        "img_"
    ):
        raise Refused(1, "[234037] the file is too large")
    with open(name if "." in name else f"{name}.jpg", "wb") as file:
        size = file.write(bytes.fromhex(account["files"][key]))
    return ok({"saved_path": os.path.abspath(file.name), "size_bytes": size})


def sender(given, account):
    if given.get("--as") == "user":
        need_user(given, account, SPEAK_SCOPES)
        return {"id": HOST, "sender_type": "user"}
    if BOT_SCOPES not in account.get("bot_scopes", BOT_SCOPES).split():
        raise Refused(3, f"missing required scope(s): {BOT_SCOPES}")
    return {"id": APP, "sender_type": "app"}


def post(account, given, **message):
    """`send_refusal` refuses it, and `lost_answer` does so after it has arrived."""
    sent, key = account.setdefault("sent", []), given.get("--idempotency-key")
    if refusal := account.get("send_refusal"):
        raise Refused(*refusal)
    if key and key not in account.get("expired_keys", ()):
        if same := next((one for one in sent if one.get("key") == key), None):
            return ok({"message_id": same["message_id"]})
        message["key"] = key
    latest = max((other["at"] for other in everything(account)), default=0)
    sent.append({"message_id": f"om_sent{len(sent)}", "at": latest, "mentions": None} | message)
    if refusal := account.get("lost_answer"):
        raise Refused(*refusal)
    return ok({"message_id": sent[-1]["message_id"]})


def reply(given, account):
    who = sender(given, account)
    original = [m for m in everything(account) if m["message_id"] == given["--message-id"]]
    if not original:
        raise Refused(1, "the message does not exist")
    if original[0].get("deleted"):
        raise Refused(1, "[230011] The message was withdrawn.")
    has_bot = original[0]["chat_type"] != "p2p" and original[0].get("has_bot", True)
    if who["sender_type"] == "app" and not has_bot:
        raise Refused(1, "[230002] Bot/User can NOT be out of the chat.")
    place = {key: original[0][key] for key in ("chat_id", "thread_id") if key in original[0]}
    return post(
        account,
        given,
        sender=who,
        reply_to=given["--message-id"],
        content=text_of(given, account),
        **place,
    )


def send(given, account):
    return post(
        account,
        given,
        sender=sender(given, account),
        to=given["--user-id"],
        content=text_of(given, account),
    )


TO_SEND = "--as --text --content --msg-type --idempotency-key"
# Each command's function, the flags that it needs, and the others that it takes.
COMMANDS = {
    ("config", "init"): (configure, "", ""),
    ("auth", "login"): (log_in, "--scope", ""),
    ("auth", "status"): (auth_status, "--json", ""),
    ("im", "+messages-search"): (
        search,
        "",
        "--as --no-reactions --page-all --json --start --at-chatter-ids --chat-type",
    ),
    ("im", "+chat-messages-list"): (
        list_chat,
        "--chat-id",
        "--as --no-reactions --page-all --page-token --page-size --start --order",
    ),
    ("im", "+threads-messages-list"): (
        list_thread,
        "--thread",
        "--as --no-reactions --page-token --page-size --order",
    ),
    ("im", "+messages-resources-download"): (
        download,
        "--message-id --file-key --type",
        "--as --output",
    ),
    ("im", "+messages-reply"): (reply, "--message-id", TO_SEND),
    ("im", "+messages-send"): (send, "--user-id", TO_SEND),
}


def main(path, argv):
    with open(path, encoding="utf-8") as file:
        account = json.load(file)
    if os.path.exists(path + ".sent"):
        with open(path + ".sent", encoding="utf-8") as file:
            account["sent"] = json.load(file)
    with open(path + ".calls", "a", encoding="utf-8") as log:
        log.write(json.dumps(argv) + "\n")
    if account.get("hang"):
        # Like the npm launcher, it waits for a child that would outlive it.
        import subprocess  # It is slow to load, and this stand-in starts often.

        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(120)"])
        with open(path + ".child", "w") as file:
            file.write(str(child.pid))
        time.sleep(120)
    sent_before = len(account.get("sent", []))
    status, out, err = answer(argv, account)
    if len(account.get("sent", [])) > sent_before:
        with open(path + ".sent", "w", encoding="utf-8") as file:
            json.dump(account["sent"], file)
    sys.stdout.buffer.write(out.encode())
    sys.stderr.buffer.write(err.encode())
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
