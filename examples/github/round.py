"""Fetch the pull requests that woke the task, and hand them to the agent that the arguments name.

The agent is not allowed `gh`, whose `--jq` can print any variable, and so the agent's key.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

MOST_BYTES = 200_000


def api(path, form):
    argv = ["gh", "api", "-H", f"Accept: application/vnd.github.{form}", path]
    return subprocess.run(argv, stdout=subprocess.PIPE, check=True).stdout


parts = [sys.stdin.buffer.read()]
for url in json.loads(Path(os.environ["EMRG_TICK_ITEMS"]).read_bytes())["github"]:
    path = re.search(r"repos/.*", url)[0]
    pull = json.loads(api(path, "v3+json"))
    about = f"{path}: {pull['title']}\n\n{pull['body'] or ''}\n\n".encode("utf-8", "replace")
    parts.append(about + api(path, "diff")[:MOST_BYTES])
sys.exit(subprocess.run(sys.argv[1:], input=b"\n\n-----\n\n".join(parts)).returncode)
