"""The real Dovecot, on a free loopback port. It needs root."""

import shutil
import ssl
import subprocess
import tempfile
from base64 import b64encode
from pathlib import Path

from imapclient import IMAPClient

from tests.fakes.programs import until
from tests.fakes.servers import AUTHORITY, CERTIFICATE, DRAFTS, USERS, free_port, is_listening

CONFIG = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
ssl = required
ssl_cert = <{certificate}
ssl_key = <{certificate}
auth_failure_delay = 0
auth_mechanisms = plain xoauth2
auth_username_chars =
mail_location = maildir:{folder}/mail
mail_fsync = never
namespace inbox {{
  inbox = yes
  mailbox "{drafts}" {{
    auto = create
    special_use = \\Drafts
  }}
}}
passdb {{
  driver = passwd-file
  args = {folder}/users
}}
userdb {{
  driver = static
  args = uid=nobody gid=nogroup home={folder}/mail
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {plain_port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
service anvil {{
  chroot =
}}
"""


class Dovecot:
    def __init__(self, password, has_starttls=False):
        # Not among pytest's folders, which its unprivileged processes could not enter.
        self.folder, self.port, self.password = Path(tempfile.mkdtemp()), free_port(), password
        self.folder.chmod(0o755)
        (self.folder / "mail").mkdir()
        shutil.chown(self.folder / "mail", "nobody")
        encoded = b64encode(password.encode()).decode()
        # Dovecot escapes a name before it looks it up in the file.
        escaped = (user.replace("\\", "\\\\").replace('"', '\\"') for user in USERS)
        users = (f"{user}:{{PLAIN.b64}}{encoded}\n" for user in escaped)
        (self.folder / "users").write_text("".join(users))
        config = self.folder / "dovecot.conf"
        self.tls_port = free_port() if has_starttls else self.port
        ports = {"tls_port": self.tls_port, "plain_port": self.port if has_starttls else 0}
        config.write_text(
            CONFIG.format(folder=self.folder, certificate=CERTIFICATE, drafts=DRAFTS, **ports)
        )
        self.process = subprocess.Popen(["/usr/sbin/dovecot", "-F", "-c", config])
        until(lambda: is_listening(self.port))

    def client(self):
        context = ssl.create_default_context(cafile=AUTHORITY)
        client = IMAPClient("localhost", self.tls_port, ssl_context=context)
        client.login("me", self.password)
        return client

    def deliver(self, folder, messages):
        """Returns the UID of the last."""
        with self.client() as client:
            if not client.folder_exists(folder):
                client.create_folder(folder)
            client.multiappend(folder, messages)
            return str(client.folder_status(folder)[b"UIDNEXT"] - 1)

    def renumber(self):
        """As when a server has lost its index."""
        with self.client() as client:
            client.select_folder("INBOX")
            client.delete_messages(client.search("SEEN"))
            client.expunge()
            client.close_folder()
        for pattern in ("dovecot-uidlist", "dovecot.index*", "dovecot.list.index*"):
            for path in (self.folder / "mail").glob(pattern):
                path.unlink()
        # Otherwise the next message to arrive would be numbered before those that are there.
        with self.client() as client:
            client.select_folder("INBOX", readonly=True)

    def mark_read(self, uid):
        with self.client() as client:
            client.select_folder("INBOX")
            client.add_flags([int(uid)], [b"\\Seen"])

    def delete(self, uid):
        with self.client() as client:
            client.select_folder("INBOX")
            client.delete_messages([int(uid)])

    def drafts(self):
        with self.client() as client:
            client.select_folder(DRAFTS, readonly=True)
            found = client.fetch(client.search("DRAFT"), ["BODY.PEEK[]"])
            return [parts[b"BODY[]"] for parts in found.values()]

    def flags(self):
        with self.client() as client:
            client.select_folder("INBOX", readonly=True)
            return client.get_flags(client.search("ALL"))

    def close(self):
        self.process.terminate()
        self.process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)
