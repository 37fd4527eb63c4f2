"""Servers on loopback: HTTP for feeds, Telegram and GitHub, and IMAP. The last two have TLS."""

import base64
import re
import socket
import socketserver
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from imapclient import imap_utf7

# A certificate for localhost and 127.0.0.1 with its key, and the authority that signed it.
CERTIFICATE = Path(__file__).with_name("tls") / "server.pem"
AUTHORITY = CERTIFICATE.with_name("ca.pem")
# The mail accounts, which all share one mailbox.
USERS = ("me", "anna smith", 'o"neil', "corp\\me (100%)")
DRAFTS = "Entwürfe"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def tls_context():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(CERTIFICATE)
    return context


def is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


class Listener(socketserver.ThreadingTCPServer):
    """Python's HTTP server would look up its own name, which stalls on macOS."""

    request_queue_size = 128

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)


class Server:
    def __init__(self, server, has_tls):
        self.server, self.port = server, server.server_address[1]
        server.daemon_threads, server.owner = True, self
        server.handle_error = lambda *_: None
        if has_tls:
            server.socket = tls_context().wrap_socket(server.socket, server_side=True)
        # While this is clear, no request is answered.
        self.answering = threading.Event()
        self.answering.set()
        self.requests = []
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.answering.set()
        self.server.shutdown()
        self.server.server_close()


class Web(Server):
    """`answer` is given the request, and returns a status, a body and headers."""

    def __init__(self, answer, has_tls=False):
        self.answer = answer
        super().__init__(Listener(WebHandler), has_tls)
        self.url = f"http{'s' if has_tls else ''}://127.0.0.1:{self.port}"


class WebHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        web = self.server.owner
        web.requests.append(f"{self.command} {self.path}")
        web.answering.wait()
        status, body, headers = web.answer(self)
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def log_message(self, *_):
        pass


class Imap(Server):
    """Enough IMAP for a poll, a fetch and a draft. Like 163.com, it opens no folder before an ID
    command, and like QQ Mail, it ignores a header in a search."""

    def __init__(self, password, has_starttls=False):
        self.password, self.validity, self.has_starttls = password, 1, has_starttls
        # Is called after a draft has been stored. It may raise, to break the connection.
        self.on_append, self.append_refusal = lambda: None, None
        # By folder, the sender of each unread message by its UID.
        self.unread = {"INBOX": {}, DRAFTS: {}}
        self.bodies, self.deleted = {}, set()
        # What it answers to any login, and the UIDs whose headers it has been asked for.
        self.refusal, self.asked_for = None, []
        super().__init__(Listener(ImapHandler), not has_starttls)

    def delete(self, uid):
        self.deleted.add(int(uid))
        del self.unread["INBOX"][int(uid)]

    def drafts(self):
        return [self.bodies[uid] for uid in self.unread[DRAFTS]]


class ImapHandler(socketserver.StreamRequestHandler):
    has_id = False
    disable_nagle_algorithm = True

    def say(self, line):
        self.wfile.write(line.encode() + b"\r\n")
        # The client sends a search in two parts, and the second would wait 40 ms for an ACK.
        if hasattr(socket, "TCP_QUICKACK"):
            self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)

    def handle(self):
        self.imap = self.server.owner
        self.imap.answering.wait()
        self.say("* OK ready")
        while line := self.rfile.readline():
            while literal := re.search(rb"\{(\d+)\}\r\n$", line):
                self.say("+ go on")
                self.literal = self.rfile.read(int(literal[1]))
                line = line[: literal.start()] + self.literal + self.rfile.readline()
            tag, command, rest = f"{line.decode().strip()} ".split(" ", 2)
            self.imap.requests.append(command.upper())
            self.say(f"{tag} {getattr(self, command.lower())(rest.strip()) or 'OK done'}")
            if command == "STARTTLS":
                self.request = tls_context().wrap_socket(self.request, server_side=True)
                self.setup()

    def starttls(self, _):
        pass

    def append(self, words):
        if self.imap.append_refusal:
            return self.imap.append_refusal
        drafts = self.imap.unread[DRAFTS]
        assert imap_utf7.encode(DRAFTS).decode() in words and "\\Draft" in words
        drafts[uid := 10_000 + len(drafts)] = None
        self.imap.bodies[uid] = self.literal
        return self.imap.on_append()

    def capability(self, _):
        self.say("* CAPABILITY IMAP4rev1 ID AUTH=PLAIN" + " STARTTLS" * self.imap.has_starttls)

    def login(self, words):
        atom_or_quoted = r"""([^ "(){%*\\]+|"([^"\\]|\\["\\])*")"""
        if not isinstance(self.request, ssl.SSLSocket):
            return "NO [PRIVACYREQUIRED] no"
        is_by_sasl = re.search("[\0\1]", words)
        if not is_by_sasl and not re.fullmatch(f"{atom_or_quoted} {atom_or_quoted}", words):
            return "BAD invalid arguments"
        is_right = self.imap.password in words
        return self.imap.refusal or (None if is_right else "NO [AUTHENTICATIONFAILED] no")

    def authenticate(self, _):
        self.say("+ ")
        return self.login(base64.b64decode(self.rfile.readline()).decode())

    def id(self, _):
        self.has_id = True
        self.say("* ID NIL")

    def list(self, _):
        for folder in self.imap.unread:
            flags = "\\Drafts" if folder == DRAFTS else ""
            self.say(f'* LIST ({flags}) "/" "{imap_utf7.encode(folder).decode()}"')

    def examine(self, name):
        self.folder = self.imap.unread.get(imap_utf7.decode(name.strip('"').encode()))
        if self.folder is None or not self.has_id:
            return "NO no such folder" if self.has_id else "NO Unsafe Login"
        return self.say(f"* OK [UIDVALIDITY {self.imap.validity}] valid")

    def fetch(self, uid, most):
        if not (body := self.imap.bodies.get(uid)):
            return "NO cannot fetch"
        # A server may tell of changed flags at any time.
        self.say("* 1 FETCH (FLAGS (\\Recent))")
        body = body[:most]
        self.wfile.write(b"* 1 FETCH (UID %d BODY[]<0> {%d}\r\n%s)\r\n" % (uid, len(body), body))
        return None

    def headers(self, uids, most):
        for uid in map(int, uids.split(",")):
            self.imap.asked_for.append(uid)
            if body := self.imap.bodies.get(uid):
                header = body.partition(b"\r\n\r\n")[0] + b"\r\n\r\n"
                header = header[:most]
                start = b"* %d FETCH (UID %d BODY[HEADER.FIELDS (FROM)]<0>" % (uid, uid)
                self.wfile.write(b"%s {%d}\r\n%s)\r\n" % (start, len(header), header))

    def flags(self, uids):
        for uid in set(uids) - self.imap.deleted:
            flags = "" if uid in self.folder else "\\Seen"
            self.say(f"* {uid} FETCH (UID {uid} FLAGS ({flags}))")

    def uid(self, words):
        part = re.search(r"<0\.(\d+)>", words)
        if "BODY.PEEK[HEADER" in words:
            return self.headers(words.split()[1], part and int(part[1]))
        if words.endswith("(FLAGS)"):
            return self.flags(map(int, words.split()[1].split(",")))
        if words.startswith("FETCH"):
            return self.fetch(int(words.split()[1]), int(part[1]))
        return self.say(" ".join(["* SEARCH", *map(str, self.folder)]))

    def logout(self, _):
        self.say("* BYE")
