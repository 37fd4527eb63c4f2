"""For each condition with items, the thing that it reads, behind one interface.

With REAL_SOURCES set, mail is Dovecot's and `gh` is the real one.
"""

import itertools
import json
import os
import time
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.fakes import programs
from tests.fakes.dovecot import Dovecot
from tests.fakes.servers import AUTHORITY, Imap, Web

ARE_REAL = bool(os.environ.get("REAL_SOURCES"))
stand_in_only = pytest.mark.skipif(ARE_REAL, reason="it looks inside the stand-in")
TEXT = "the secret text"
SECRET = "4242:s3cret-s3cret"


class Source:
    """`add` returns the new item's handle, which `remove` takes."""

    warms_up = lists_waiting = True
    server = None

    def __init__(self, rig):
        self.rig, self.numbers, self.is_failing = rig, itertools.count(1), False
        self.secret_file = rig.home / "secret"
        self.secret_file.write_text(SECRET + "\n")
        self.options = {}
        # What the next items say.
        self.text = TEXT

    def when(self, every=60, **more):
        return (
            f"{self.name}: {json.dumps({'every': every} | self.options | more, ensure_ascii=False)}"
        )

    def fail(self, is_failing=True):
        self.is_failing = is_failing

    def hang(self):
        self.server.answering.clear()

    def close(self):
        if self.server:
            self.server.close()


class Feishu(Source):
    name, lists_waiting = "feishu", False

    def add(self):
        self.rig.message(handle := f"om_{next(self.numbers)}")
        self.rig.install_lark()
        return handle

    def remove(self, handle):
        messages = self.rig.account["messages"]
        messages[:] = [one for one in messages if one["message_id"] != handle]

    def fail(self, is_failing=True):
        self.rig.account["over_quota"] = is_failing
        self.rig.install_lark()


class Files(Source):
    name, warms_up = "files", False

    def __init__(self, rig):
        super().__init__(rig)
        self.folder = rig.home / "扫描 件"
        self.folder.mkdir()
        self.options = {"path": self.folder.name}

    def add(self, name=None, age=20):
        path = self.folder / (name or f"发票 {next(self.numbers)}.pdf")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.text)
        os.utime(path, (0, self.rig.now - age))
        return str(path)

    def remove(self, handle):
        os.unlink(handle)

    def fail(self, is_failing=True):
        here, away = self.folder, self.rig.home / "away"
        here.rename(away) if is_failing else away.rename(here)


class Mail(Source):
    name = "mail"

    def __init__(self, rig):
        super().__init__(rig)
        self.server = Dovecot(SECRET) if ARE_REAL else Imap(SECRET)
        self.options = {"host": "localhost", "port": self.server.port, "ca_file": str(AUTHORITY)}
        self.options |= {"user": "me", "password_file": "secret"}
        self.message_ids = (f"Message-ID: <{number}@example.com>" for number in itertools.count())

    def add(self, sender="peer@example.com", folder="INBOX", number=1, header=None):
        """`header` takes the place of the Message-ID. Returns the UID of the last."""
        sender = sender if isinstance(sender, bytes) else sender.encode()
        headers = (header or next(self.message_ids) for _ in range(number))
        rests = (f"{one}\r\nSubject: {TEXT}\r\n\r\n{self.text}".encode() for one in headers)
        messages = [b"From: %s\r\n%s" % (sender, rest) for rest in rests]
        if ARE_REAL:
            return self.server.deliver(folder, messages)
        uids = list(itertools.islice(self.numbers, number))
        self.server.unread.setdefault(folder, {}).update(dict.fromkeys(uids, sender))
        self.server.bodies |= zip(uids, messages, strict=True)
        return str(uids[-1])

    def renumber(self):
        """The inbox keeps only its unread mail, with a new UIDVALIDITY and UIDs from 1."""
        if ARE_REAL:
            return self.server.renumber()
        imap, self.numbers = self.server, itertools.count(1)
        imap.bodies = {next(self.numbers): imap.bodies[uid] for uid in imap.unread["INBOX"]}
        imap.unread["INBOX"] = dict.fromkeys(imap.bodies)
        imap.validity += 1
        return None

    def remove(self, handle):
        self.server.mark_read(handle) if ARE_REAL else self.server.unread["INBOX"].pop(int(handle))

    def fail(self, is_failing=True):
        away = self.rig.home / "away"
        self.secret_file.rename(away) if is_failing else away.rename(self.secret_file)


class GitHub(Source):
    name = "github"

    def __init__(self, rig):
        super().__init__(rig)
        self.threads, self.failure = [], (502, b"Bad Gateway")
        self.commit = "a" * 40
        self.server = Web(self.answer, has_tls=ARE_REAL)
        self.options = {"host": f"127.0.0.1:{self.server.port}"}
        os.environ.update(GH_ENTERPRISE_TOKEN=SECRET, SSL_CERT_FILE=str(AUTHORITY))
        if not ARE_REAL:
            programs.stand_in(rig.home.parent, "gh", "gh.py")
            os.environ["PATH"] = f"{rig.home.parent}{os.pathsep}{os.environ['PATH']}"

    def add(self, reason="review_requested", repo="acme/shop"):
        number = next(self.numbers)
        subject = {"title": TEXT, "url": f"https://api.example.com/repos/{repo}/pulls/{number}"}
        self.threads.append(
            {
                "id": str(number),
                "unread": True,
                "reason": reason,
                "updated_at": "2026-10-26T00:00:00Z",
                "subject": subject,
                "repository": {"full_name": repo},
            }
        )
        return subject["url"]

    def remove(self, handle):
        self.threads = [thread for thread in self.threads if thread["subject"]["url"] != handle]

    def answer(self, request):
        headers = {"Content-Type": "application/json"}
        if ARE_REAL and request.headers.get("Authorization") != f"token {SECRET}":
            return 401, b'{"message": "Requires authentication"}', headers
        if self.is_failing:
            return (
                self.failure[0],
                json.dumps({"message": self.failure[1].decode()}).encode(),
                headers,
            )
        if "/pulls/" in request.path and "diff" in request.headers["Accept"]:
            return 200, b"+a new line", {}
        if "/pulls/" in request.path:
            pull = {"title": "A change", "body": self.text, "head": {"sha": self.commit}}
            return 200, json.dumps(pull).encode(), headers
        page = int(parse_qs(urlsplit(request.path).query).get("page", [0])[0])
        if self.threads[page * 50 + 50 :]:
            headers["Link"] = (
                f'<{self.server.url}/api/v3/notifications?page={page + 1}>; rel="next"'
            )
        return 200, json.dumps(self.threads[page * 50 : page * 50 + 50]).encode(), headers


class Telegram(Source):
    """As the source of the Bot API's server has it."""

    name, warms_up = "telegram", False

    def __init__(self, rig):
        super().__init__(rig)
        self.updates, self.sent, self.failure = [], [], 409
        # Is given a message to send. It may return a refusal, or "lost" for a message that arrives
        # and whose answer does not.
        self.on_send = lambda message: None
        # Is called when a getUpdates is about to confirm something, and may return a refusal.
        self.on_confirm = lambda: None
        # By id. None stands for one that is too large.
        self.files = {}
        # The offset of the last getUpdates, and its time by the rig's clock and by the real one.
        self.last_call = None, 0, 0
        self.bot = {"id": 4242, "is_bot": True, "username": "Tick_bot"}
        self.server = Web(self.answer)
        self.options = {"token_file": "secret", "api": self.server.url, "chats": "anyone"}

    def add(self, kind="message", **fields):
        message = {
            "message_id": 7,
            "chat": {"id": 1, "type": "private"},
            "from": {"id": 1},
            "text": self.text,
        }
        self.updates.append({"update_id": next(self.numbers), kind: message | fields})
        return str(self.updates[-1]["update_id"])

    def says(self, chat, text, /, **fields):
        """A private message, which has the id of its update unless it is given another."""
        sender = {"id": chat, "first_name": f"User{chat}"}
        own = {"chat": {"id": chat, "type": "private"}, "from": sender, "text": text}
        handle = self.add(**own | fields)
        list(self.updates[-1].values())[1]["message_id"] = fields.get("message_id", int(handle))
        return handle

    def replies(self):
        return [(message["chat_id"], message["text"]) for message in self.sent]

    def remove(self, handle):
        self.updates = [update for update in self.updates if update["update_id"] != int(handle)]

    def answer(self, request):
        url = urlsplit(request.path)
        token, _, method = url.path.removeprefix("/file").removeprefix("/bot").partition("/")
        body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        if token != SECRET or self.is_failing:
            return self.failure if self.is_failing else 401, b'{"ok": false}', {}
        if url.path.startswith("/file/"):
            return 200, self.files[method.removeprefix("documents/")], {}
        if method == "sendMessage":
            return self.send(json.loads(body))
        if method == "getFile":
            if self.files.get(query["file_id"]) is None:
                return self.refusal(400, "Bad Request: file is too big")
            return self.success({"file_path": f"documents/{query['file_id']}"})
        if "offset" in query:
            if refusal := self.on_confirm():
                return refusal
            self.updates = [one for one in self.updates if one["update_id"] >= int(query["offset"])]
        return self.success(self.page(query.get("offset")) if method == "getUpdates" else self.bot)

    def send(self, message):
        if not message["text"].strip():
            return self.refusal(400, "Bad Request: message text is empty")
        if len(message["text"].encode("utf-16-le")) > 2 * 4096:
            return self.refusal(400, "Bad Request: message is too long")
        if (refusal := self.on_send(message)) and refusal != "lost":
            return refusal
        self.sent.append(message)
        if refusal:
            raise ConnectionError
        return self.success({"message_id": 10_000 + len(self.sent)})

    @staticmethod
    def success(result):
        return 200, json.dumps({"ok": True, "result": result}).encode(), {}

    @staticmethod
    def refusal(status, description="Bad Gateway", **parameters):
        answer = {"ok": False, "error_code": status, "description": description}
        return status, json.dumps(answer | {"parameters": parameters}).encode(), {}

    def page(self, offset):
        """A call with the same offset within half a second of the last gets one update only."""
        before, self.last_call = self.last_call, (offset, self.rig.now, time.monotonic())
        is_too_soon = before[:2] == self.last_call[:2] and self.last_call[2] - before[2] < 0.5
        return self.updates[: 1 if is_too_soon else 100]


class Feed(Source):
    name, lists_waiting = "feed", False

    def __init__(self, rig):
        super().__init__(rig)
        # An answer to give in place of the feed.
        self.links, self.instead, self.statuses = [], None, []
        self.server = Web(self.answer)
        self.options = {"url": f"{self.server.url}/新 闻/feed?token={SECRET}"}

    def add(self, link=None):
        self.links.append(link or f"https://example.com/{next(self.numbers)}")
        return self.links[-1]

    def remove(self, handle):
        self.links.remove(handle)

    def answer(self, request):
        if self.instead or self.is_failing:
            return self.instead or (500, b"", {})
        etag = f'"{hash(tuple(self.links))}"'
        self.statuses.append(304 if request.headers.get("If-None-Match") == etag else 200)
        items = "".join(
            f"<item><title>{TEXT}</title><link>{link}</link></item>" for link in self.links
        )
        return (
            self.statuses[-1],
            b"" if self.statuses[-1] == 304 else rss(items).encode(),
            {"ETag": etag},
        )


def rss(items, head=""):
    return f'{head}<rss version="2.0"><channel><title>News</title>{items}</channel></rss>'


SOURCES = {kind.name: kind for kind in (Feishu, Files, Mail, GitHub, Telegram, Feed)}
