"""Fetch the messages that woke the task, and hand them to the agent that the arguments name."""

import email
import email.policy
import imaplib
import json
import os
import ssl
import subprocess
import sys
from pathlib import Path

MOST_CHARACTERS = 4000


def text_of(body):
    try:
        return body.get_content()
    except LookupError:
        # A character set that Python does not know must not fail every round from now on.
        return body.get_payload(decode=True).decode("utf-8", "replace")


def fetch(imap, uid):
    """As text, or empty if it has been deleted. PEEK leaves it unread."""
    _, parts = imap.uid("FETCH", uid, "(BODY.PEEK[])")
    if not isinstance(parts[0], tuple):
        return ""
    message = email.message_from_bytes(parts[0][1], policy=email.policy.default)
    body = message.get_body(("plain", "html"))
    text = text_of(body)[:MOST_CHARACTERS] if body else ""
    return f"From: {message['From']}\nSubject: {message['Subject']}\n\n{text}"


uids = json.loads(Path(os.environ["EMRG_TICK_ITEMS"]).read_bytes())["mail"]
if not uids:
    # A run by hand may have nothing to do, and should then cost nothing.
    print("ROUND DONE")
    sys.exit()
password = Path(os.environ["IMAP_PASSWORD_FILE"]).expanduser().read_text("utf-8-sig").strip()
host, port = os.environ["IMAP_HOST"], int(os.environ.get("IMAP_PORT", "993"))
with imaplib.IMAP4_SSL(host, port, ssl_context=ssl.create_default_context()) as imap:
    imap.login(os.environ["IMAP_USER"], password)
    # Some servers open no folder for a client that has not said what it is.
    if "ID" in imap.capabilities:
        imap.xatom("ID", '("name" "round")')
    imap.select('"{}"'.format(os.environ.get("IMAP_FOLDER", "INBOX")), readonly=True)
    messages = [fetch(imap, uid) for uid in uids]
prompt = "\n\n-----\n\n".join([sys.stdin.buffer.read().decode(), *messages])
sys.exit(subprocess.run(sys.argv[1:], input=prompt.encode("utf-8", "replace")).returncode)
