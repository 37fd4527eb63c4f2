"""The example of each condition, as `init` writes it, with a stand-in for the agent."""

import json
import os

import pytest
import yaml

from tests.fakes import programs
from tests.fakes.servers import AUTHORITY
from tests.fakes.sources import ARE_REAL, SECRET, TEXT

pytestmark = programs.posix_only
REPORT = {
    "type": "result",
    "is_error": False,
    "result": "Hello.\nROUND DONE",
    "total_cost_usd": 0.5,
}


@pytest.mark.parametrize("name", ["files", "mail", "github", "telegram", "feed"])
def test_an_item_reaches_the_agent_and_its_cost_is_recorded(real, cli, open_source, user, name):
    if name == "mail" and not ARE_REAL:
        pytest.skip("the stand-in server has no messages to fetch")
    source, agent = open_source(name), user / "claude"
    agent.write_text(f"#!/bin/sh\ncat >given\ncat <<'END'\n{json.dumps(REPORT)}\nEND\n")
    agent.chmod(0o755)
    os.environ["PATH"] += f":{user}"
    (user / ".agent.env").write_text(f"SSL_CERT_FILE={AUTHORITY}\n")
    cli("init", name)
    task = real.records()[0].name
    env = {"mail": {"IMAP_HOST": "localhost", "IMAP_USER": "me", "IMAP_PASSWORD_FILE": "secret"}}
    env["mail"]["IMAP_PORT"] = source.options.get("port")
    env["telegram"] = {"TELEGRAM_TOKEN_FILE": "secret", "TELEGRAM_API": source.options.get("api")}
    (record,) = yaml.safe_load(real.file.read_text("utf-8"))
    record |= {"when": {name: source.options}, "env": env.get(name, {})}
    real.write(json.dumps([record], ensure_ascii=False))

    real.tick()
    handle = source.add()
    assert real.tick(300, "--wait").problems == []
    given = (real.home / "given").read_text("utf-8")
    assert "ROUND DONE" in given and (TEXT if name in env else handle) in given
    assert real.state(task).run.usage.cost_usd == 0.5
    assert SECRET not in cli("logs", task).out
    if name == "telegram":
        assert (source.sent, source.updates) == ([{"chat_id": "1", "text": "Hello."}], [])
