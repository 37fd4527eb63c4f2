"""For each condition with items, the thing that it reads, behind one interface.

With REAL_SOURCES set, mail is Dovecot's and `gh` is the real one.
"""

import email
import email.policy
import itertools
import json
import os
import re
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
    """`add` returns the new item's handle, which `remove` takes.

    One that takes replies also has `add_apart` for an item in a conversation of its own,
    `delivered` for the texts that have reached it, and `refuse_replies`.
    """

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

    def add_apart(self):
        return self.add()

    def hang(self):
        self.server.answering.clear()

    def close(self):
        if self.server:
            self.server.close()


class Feishu(Source):
    name, lists_waiting = "feishu", False

    def add(self, **fields):
        handle = f"om_{next(self.numbers)}"
        self.rig.message(handle, **{"content": self.text, "chat_id": f"oc_{handle}"} | fields)
        self.set()
        return handle

    def set(self, **account):
        self.rig.account |= account
        self.account_file = self.rig.install_lark()

    def sent(self):
        path = self.rig.home.parent / "account.json.sent"
        return json.loads(path.read_text()) if path.exists() else []

    def delivered(self):
        return [message["content"] for message in self.sent()]

    def refuse_replies(self, refuses=True):
        self.set(send_refusal=refuses and (1, "[99991400] too many requests"))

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

    def __init__(self, rig, has_starttls=False):
        super().__init__(rig)
        self.server = (Dovecot if ARE_REAL else Imap)(SECRET, has_starttls)
        self.options = {"host": "localhost", "port": self.server.port, "ca_file": str(AUTHORITY)}
        self.options |= {"user": "me", "password_file": "secret"}
        self.message_ids = (f"Message-ID: <{number}@example.com>" for number in itertools.count())

    def add(self, sender="peer@example.com", folder="INBOX", number=1, header=None):
        """`header` takes the place of the Message-ID. Returns the UID of the last."""
        sender = sender if isinstance(sender, bytes) else sender.encode()
        headers = (header or next(self.message_ids) for _ in range(number))
        rests = (f"{one}\r\nSubject: {TEXT}\r\n\r\n{self.text}".encode() for one in headers)
        return self.deliver(*(b"From: %s\r\n%s" % (sender, rest) for rest in rests), folder=folder)

    def deliver(self, *messages, folder="INBOX"):
        if ARE_REAL:
            return self.server.deliver(folder, messages)
        uids = list(itertools.islice(self.numbers, len(messages)))
        self.server.unread.setdefault(folder, {}).update(dict.fromkeys(uids))
        self.server.bodies |= zip(uids, messages, strict=True)
        return str(uids[-1])

    def drafts(self):
        return [parse_mail(draft) for draft in self.server.drafts()]

    def delivered(self):
        return [draft.get_content() for draft in self.drafts()]

    def refuse_replies(self, refuses=True):
        if ARE_REAL:
            pytest.skip("the real server cannot be told to")
        self.server.append_refusal = refuses and "NO [UNAVAILABLE] later"

    def delete(self, handle):
        self.server.delete(handle)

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


def parse_mail(data):
    return email.message_from_bytes(data, policy=email.policy.default)


class GitHub(Source):
    name = "github"

    def __init__(self, rig):
        super().__init__(rig)
        self.threads, self.failure = [], (502, b"Bad Gateway")
        # By their path below /repos/: issues and pull requests, and the lists that they have.
        self.things, self.lists = {}, {}
        # None stands for one that is too large.
        self.diff, self.headers = b"+a new line", {}
        # Is called before a write, and may return a status to refuse it, or "lost".
        self.on_write, self.written = lambda: None, []
        self.server = Web(self.answer, has_tls=ARE_REAL)
        self.options = {"host": f"127.0.0.1:{self.server.port}"}
        os.environ.update(GH_ENTERPRISE_TOKEN=SECRET, SSL_CERT_FILE=str(AUTHORITY))
        if not ARE_REAL:
            programs.stand_in(rig.home.parent, "gh", "gh.py")
            os.environ["PATH"] = f"{rig.home.parent}{os.pathsep}{os.environ['PATH']}"

    def add(self, reason="review_requested", repo="acme/shop", kind="pulls", **fields):
        number = next(self.numbers)
        subject = {"title": TEXT, "url": f"https://api.example.com/repos/{repo}/{kind}/{number}"}
        own = {"title": "A change", "body": self.text, "user": {"login": "ann"}, "state": "open"}
        self.things[f"{repo}/{kind}/{number}"] = own | {"head": {"sha": "a" * 40}} | fields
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

    def delivered(self):
        return [fields["body"] for _, fields in self.written]

    def refuse_replies(self, refuses=True):
        self.on_write = lambda: 502 if refuses else None

    def write(self, method, path, fields):
        if (refusal := self.on_write()) and refusal != "lost":
            return refusal
        self.written.append((path, fields))
        own = self.lists.setdefault(re.sub(r"/\d+$", "", path), [])
        made = {"id": len(own), "user": {"login": "me"}, "created_at": "2026-10-26T00:05:00Z"}
        if method == "PUT":
            own[int(path.rpartition("/")[2])] |= fields
        elif path.endswith("/reviews") and any(one["state"] == "PENDING" for one in own):
            return 422
        else:
            own.append(made | fields | {"state": fields.get("event", "PENDING")})
        return 504 if refusal else 200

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
        path = urlsplit(request.path).path.removeprefix("/api/v3/").removeprefix("repos/")
        if request.command != "GET":
            fields = json.loads(request.rfile.read(int(request.headers["Content-Length"])))
            return self.write(request.command, path, fields), b"{}", headers
        if path in self.things and "diff" in request.headers.get("Accept", ""):
            return (
                (200, self.diff, {}) if self.diff else (406, b'{"message": "too large"}', headers)
            )
        if path != "notifications":
            is_a_list = re.search("/(comments|reviews|files)$", path)
            found = self.lists.get(path, []) if is_a_list else self.things.get(path)
            found = {"login": "me"} if path == "user" else found
            status = found if isinstance(found, int) else 404 if found is None else 200
            return (
                status,
                json.dumps(found if status == 200 else {"message": "No"}).encode(),
                headers,
            )
        headers |= self.headers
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
        # By id. None stands for one that is too large, and a number for the status that it draws.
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

    def add_apart(self):
        return self.says(next(self.numbers), self.text)

    def delivered(self):
        return [message["text"] for message in self.sent]

    def refuse_replies(self, refuses=True):
        self.on_send = lambda message: self.refusal(502) if refuses else None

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
            if isinstance(status := self.files[query["file_id"]], int):
                return self.refusal(status)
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
        self.links, self.instead, self.statuses, self.texts = [], None, [], {}
        self.server = Web(self.answer)
        self.options = {"url": f"{self.server.url}/新 闻/feed?token={SECRET}"}

    def add(self, link=None):
        self.links.append(link or f"https://example.com/{next(self.numbers)}")
        self.texts[self.links[-1]] = self.text
        return self.links[-1]

    def remove(self, handle):
        self.links.remove(handle)

    def answer(self, request):
        if self.instead or self.is_failing:
            return self.instead or (500, b"", {})
        etag = f'"{hash(tuple(self.links))}"'
        self.statuses.append(304 if request.headers.get("If-None-Match") == etag else 200)
        items = "".join(
            f"<item><title>{TEXT}</title><link>{link}</link>"
            f"<description>{self.texts.get(link, '')}</description></item>"
            for link in self.links
        )
        return (
            self.statuses[-1],
            b"" if self.statuses[-1] == 304 else rss(items).encode(),
            {"ETag": etag},
        )


def rss(items, head=""):
    return f'{head}<rss version="2.0"><channel><title>News</title>{items}</channel></rss>'


SOURCES = {kind.name: kind for kind in (Feishu, Files, Mail, GitHub, Telegram, Feed)}
