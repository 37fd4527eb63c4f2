"""`round.py AGENT...` fetches the run's messages, and gives them to the agent."""

import email
import email.policy
import encodings.aliases
import imaplib
import json
import os
import shutil
import ssl
import subprocess
import sys
from email.headerregistry import UnstructuredHeader
from html.parser import HTMLParser
from pathlib import Path

MOST_CHARACTERS = 4000
# A report in Claude Code's form, for a run that started no agent and so cost nothing.
NOTHING_TO_DO = {
    "type": "result",
    "is_error": False,
    "session_id": "",
    "result": "ROUND DONE",
    "total_cost_usd": 0,
}
# Mail that is labelled with either of these often has characters that only the larger set knows.
encodings.aliases.aliases.update(gb2312="gb18030", gbk="gb18030")
# The sender is only shown, and parsing a broken address would raise an error.
email.policy.default.header_factory.map_to_type("from", UnstructuredHeader)


class Page(HTMLParser):
    """The text of a message that has only HTML."""

    text, is_hidden = "", False

    def handle_starttag(self, tag, attributes):
        self.is_hidden = tag in ("style", "script")
        self.text += " "

    def handle_endtag(self, tag):
        self.is_hidden = False

    def handle_data(self, data):
        self.text += "" if self.is_hidden else data


def text_of(body):
    data = body.get_payload(decode=True)
    try:
        text = data.decode(body.get_content_charset("utf-8"), "replace")
    except LookupError:
        text = data.decode("utf-8", "replace")
    if body.get_content_subtype() != "html":
        return text
    page = Page()
    page.feed(text)
    page.close()
    return " ".join(page.text.split())


def fetch(imap, uid):
    """PEEK leaves it unread. The server may send flags before the message."""
    status, parts = imap.uid("FETCH", uid, "(BODY.PEEK[])")
    bodies = [part[1] for part in parts if isinstance(part, tuple)]
    if status != "OK" or not bodies:
        sys.exit(f"the server did not give message {uid}, which may have been deleted")
    message = email.message_from_bytes(bodies[0], policy=email.policy.default)
    body = message.get_body(("plain", "html"))
    text = text_of(body)[:MOST_CHARACTERS] if body else ""
    return f"From: {message['From']}\nSubject: {message['Subject']}\n\n{text}"


def fetch_all(uids):
    password = Path(os.environ["IMAP_PASSWORD_FILE"]).expanduser().read_text("utf-8-sig").strip()
    host, port = os.environ["IMAP_HOST"], int(os.environ.get("IMAP_PORT", "993"))
    with imaplib.IMAP4_SSL(host, port, ssl_context=ssl.create_default_context()) as imap:
        imap.login(os.environ["IMAP_USER"], password)
        # Some servers open no folder for a client that has not said what it is.
        if "ID" in imap.capabilities:
            imap.xatom("ID", '("name" "round")')
        imap.select('"{}"'.format(os.environ.get("IMAP_FOLDER", "INBOX")), readonly=True)
        return [fetch(imap, uid) for uid in uids]


uids = json.loads(Path(os.environ["EMRG_TICK_ITEMS"]).read_bytes())["mail"]
if not uids:
    print(json.dumps(NOTHING_TO_DO))
    sys.exit()
try:
    prompt = "\n\n-----\n\n".join([sys.stdin.buffer.read().decode(), *fetch_all(uids)])
except (OSError, imaplib.IMAP4.error) as error:
    sys.exit(f"cannot fetch the mail: {error}")
agent = [shutil.which(sys.argv[1]) or sys.argv[1], *sys.argv[2:]]
sys.exit(subprocess.run(agent, input=prompt.encode("utf-8", "replace")).returncode)
