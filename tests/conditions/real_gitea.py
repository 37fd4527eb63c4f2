"""The Atom feed of a real Gitea. Only `tests/e2e/real_sources.sh` may run this."""

import base64
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from urllib.request import Request, urlopen

import pytest

from emrg_tick.model.reading import handle_of
from tests.fakes.programs import until
from tests.fakes.servers import free_port, is_listening

CONFIG = """
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
"""
USER, PASSWORD = "owner", "made-up-password"


@pytest.fixture
def gitea():
    """Its URL. It refuses to run as root."""
    with tempfile.TemporaryDirectory() as folder:
        port, config = free_port(), Path(folder, "app.ini")
        config.write_text(CONFIG.format(port=port))
        for path in (folder, config):
            shutil.chown(path, "nobody")
        argv = [os.environ["GITEA"], "--work-path", folder, "--config", config]
        env = {"HOME": folder, "USER": "nobody", "PATH": "/usr/bin:/bin"}
        options = {"user": "nobody", "env": env, "cwd": folder, "stdout": subprocess.DEVNULL}
        account = f"--username {USER} --password {PASSWORD} --email owner@example.com"
        for words in ("migrate", f"admin user create --must-change-password=false {account}"):
            subprocess.run([*argv, *words.split()], check=True, **options)
        with subprocess.Popen([*argv, "web"], **options) as server:
            until(lambda: is_listening(port))
            yield f"http://127.0.0.1:{port}"
            server.kill()


def post(url, **fields):
    login = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
    headers = {"Authorization": f"Basic {login}", "Content-Type": "application/json"}
    urlopen(Request(url, json.dumps(fields).encode(), headers)).close()


def test_a_new_release_wakes_once_and_a_missing_repository_is_unknown(rig, gitea):
    url = f"{gitea}/{USER}/shop/releases.atom"
    rig.task(f"interval: never, when: {{feed: {{every: 60, url: '{url}'}}}}, run: x")
    assert "status 404" in rig.tick().said
    post(f"{gitea}/api/v1/user/repos", name="shop", auto_init=True)
    assert rig.tick(60).problems == []
    post(f"{gitea}/api/v1/repos/{USER}/shop/releases", tag_name="v1", name="第一版")
    rig.minutes(3)
    taken = [list(map(handle_of, run.items["feed"])) for run in rig.scripted.runs["inbox"]]
    assert taken == [[f"{gitea}/{USER}/shop/releases/tag/v1"]]
