"""What a model that follows the example prompts would do, as scripts.

A script is given the prompt. It yields tool calls, is sent the text that each gave, and returns
its final answer. Its commands are the prompt's own lines, so a mistake there shows in the tests.
"""

import json
import re


class Failed(Exception):
    pass


def shell_lines(markdown):
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", markdown)
    return [line for block in blocks for line in block.splitlines()]


def json_in(text):
    """The first JSON object in a tool's output, or an empty one."""
    found = re.search(r'(?m)^(?:\s*\d+\s)?(\{\s*")', text)
    return json.JSONDecoder().raw_decode(text, found.start(1))[0] if found else {}


def answer_the_inbox(prompt):
    try:
        yield from Inbox(prompt).round()
    except Failed as failure:
        return f"I could not finish.\n\nROUND FAILED: {failure}"
    return "Everything is dealt with.\n\n**ROUND DONE.**"


class Inbox:
    def __init__(self, prompt):
        self.lines = shell_lines(prompt)
        self.values = {"TEXT": "@Peer I am the host’s assistant; $HOME costs `5` & more"}

    def run(self, mark, more="", **values):
        (line,) = (line for line in self.lines if mark in line)
        if "TIME" not in values:
            line = line.removesuffix(" --swept TIME")
        values = self.values | values
        line = re.sub(r"\b[A-Z_]{3,}\b", lambda word: values[word[0]], line)
        return (yield "shell", line + more)

    def messages(self, mark, **values):
        found, more = [], ""
        while True:
            data = json_in((yield from self.run(mark, more, **values))).get("data", {})
            if "messages" not in data:
                raise Failed(f"{mark} gave no messages")
            found += data["messages"]
            if not data["has_more"]:
                return found
            more = f" --page-token {data['page_token']}"

    def round(self):
        memory = json_in((yield from self.run("recall")))
        handled = memory.get("handled", [])
        login = json_in((yield from self.run("auth status")))
        if not memory or "identities" not in login:
            raise Failed("I may not run the commands")
        host = login["identities"]["user"]["openId"]
        self.values |= {"START": memory["start"], "HOST": host}
        done = []
        found = yield from self.messages("--at-chatter-ids")
        found += yield from self.messages("--chat-type")
        for id, message in {message["message_id"]: message for message in found}.items():
            sender = message["sender"]
            if id in handled or sender["sender_type"] == "app" or sender["id"] == host:
                continue
            if not (yield from self.deal_with(message)):
                done.append(id)
        yield from self.run("remember", IDS=" ".join(done), TIME=memory["now"])

    def deal_with(self, message):
        """Returns whether it has remembered the message already."""
        id = message["message_id"]
        if "thread_id" in message:
            listed = yield from self.messages("+threads-", THREAD_ID=message["thread_id"])
        else:
            listed = yield from self.messages("+chat-", CHAT_ID=message["chat_id"])
        later = listed[[other["message_id"] for other in listed].index(id) + 1 :]
        if message.get("deleted") or any(m["sender"]["id"] == self.values["HOST"] for m in later):
            return False
        said = "230002"
        if message["chat_type"] != "p2p":
            said = yield from self.run("+messages-reply", MESSAGE_ID=id)
        if is_draft := "230002" in said:
            said = yield from self.run("+messages-send")
        if not json_in(said).get("ok"):
            raise Failed("an answer could not be sent")
        if is_draft:
            yield from self.run("remember", IDS=id)
        return is_draft


def complete_the_rants(prompt):
    text = yield "read", "rants.jsonl"
    for line in re.findall(r"\{.*\}", text):
        rant = json.loads(line)
        if rant["agent"] == "notes" and rant.get("status") != "completed":
            yield "read", "notes.md"
            yield "write", "notes.md", f"- {rant['message']}\n"
            yield "edit", "rants.jsonl", line, json.dumps(rant | {"status": "completed"})
    return "ROUND DONE"
