"""A real SMTP server on loopback, which wants TLS and a login."""

from base64 import b64decode

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.fakes.servers import free_port, tls_context


class Smtp:
    """`tls` is "starttls", "at once" or None."""

    def __init__(self, password, tls="starttls"):
        self.password, self.tls, self.port = password, tls, free_port()
        # The recipients and the bytes of each mail.
        self.received = []
        # What the next mails are answered with. "lost" takes one, and breaks the connection.
        self.answers = []
        self.start()

    def start(self):
        options = {"ssl_context": tls_context(), "auth_require_tls": False}
        if self.tls != "at once":
            options = {
                "tls_context": self.tls and tls_context(),
                "require_starttls": bool(self.tls),
            }
        self.controller = Controller(
            self, "127.0.0.1", self.port, server_hostname="mx", authenticator=self.check, **options
        )
        self.controller.start()

    def close(self):
        if self.controller:
            self.controller.stop()
        self.controller = None

    def check(self, server, session, envelope, mechanism, login):
        return AuthResult(success=login.password.decode() == self.password, handled=False)

    async def auth_XOAUTH2(self, server, words):
        is_right = b64decode(words[1]).decode().endswith(f"\1auth=Bearer {self.password}\1\1")
        if not is_right:
            await server.challenge_auth('{"status": "401"}')
        return AuthResult(success=is_right, handled=False)

    async def handle_DATA(self, server, session, envelope):
        answer = self.answers.pop(0) if self.answers else "250 OK"
        if not session.authenticated:
            return "530 log in first"
        if answer in ("250 OK", "lost"):
            self.received.append((envelope.rcpt_tos, envelope.original_content))
        if answer == "lost":
            server.transport.abort()
        return answer
