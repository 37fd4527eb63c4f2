"""Pointing an example that `init` has written at the stand-in for its source."""

import json

import yaml

from tests.fakes.servers import AUTHORITY


def point_at(rig, source):
    """Returns the task's name."""
    (record,) = yaml.safe_load(rig.file.read_text("utf-8"))
    secret, options = str(source.secret_file), source.options
    env = {
        "mail": {
            "IMAP_HOST": "localhost",
            "IMAP_PORT": options.get("port"),
            "IMAP_USER": "me",
            "IMAP_PASSWORD_FILE": secret,
            "SSL_CERT_FILE": str(AUTHORITY),
        },
        "github": {"GH_HOST": options.get("host")},
    }
    if source.name == "files":
        source.folder = rig.home / "scans"
    else:
        record["when"] = {source.name: options}
    record["env"] = record.get("env", {}) | env.get(source.name, {})
    rig.write(json.dumps([record], ensure_ascii=False))
    return record["name"]
