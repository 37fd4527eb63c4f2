"""`round.py AGENT...` gives the run's pull request to the agent. `round.py` alone keeps the review.

The agent is not allowed `gh`, whose `--jq` can print any variable, and so the agent's key.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

MOST_BYTES = 200_000
# A report in Claude Code's form, for a run that started no agent and so cost nothing.
NOTHING_TO_DO = {
    "type": "result",
    "is_error": False,
    "session_id": "",
    "result": "ROUND DONE",
    "total_cost_usd": 0,
}
REVIEWS = Path("reviews")
# It holds the name of this run's review. Other runs can come before that is delivered.
IN_HAND = REVIEWS / f".in-hand-{os.environ['EMRG_TICK_TRIGGER_ID']}"


def api(path, form):
    argv = ["gh", "api", "-H", f"Accept: application/vnd.github.{form}", path]
    done = subprocess.run(argv, stdout=subprocess.PIPE)
    return done.stdout if done.returncode == 0 else sys.exit(done.returncode)


def review(agent, url):
    path = re.search(r"repos/.*", url)[0]
    pull = json.loads(api(path, "v3+json"))
    # Every comment updates the notification. Only a new commit is worth another review.
    name = re.sub(r"\W", "-", f"{path.removeprefix('repos/')}/{pull['head']['sha']}") + ".md"
    if (REVIEWS / name).exists():
        return
    IN_HAND.write_text(name, "utf-8")
    about = f"\n-----\n\n{pull['title']}\n\n{pull['body'] or ''}\n\n".encode("utf-8", "replace")
    prompt = sys.stdin.buffer.read() + about + api(path, "diff")[:MOST_BYTES]
    program = shutil.which(agent[0]) or agent[0]
    sys.exit(subprocess.run([program, *agent[1:]], input=prompt).returncode)


urls = json.loads(Path(os.environ["EMRG_TICK_ITEMS"]).read_bytes())["github"]
if len(urls) > 1:
    sys.exit("round.py reviews one pull request a run; give the task `items: 1`")
elif sys.argv[1:]:
    REVIEWS.mkdir(exist_ok=True)
    if urls:
        review(sys.argv[1:], urls[0])
    print(json.dumps(NOTHING_TO_DO))
elif IN_HAND.exists():
    (REVIEWS / IN_HAND.read_text("utf-8")).write_bytes(sys.stdin.buffer.read())
    IN_HAND.unlink()
