#!/usr/bin/env bash
# The real Claude Code and Codex, and a real cron daemon, against a stand-in model. They run with
# an empty environment, in namespaces that have loopback alone and none of the machine's crontabs.
# Arguments go to pytest. With OUTAGES=1 it records refusals, of Gemini CLI and opencode too.
set -euo pipefail
agents=$PWD/build/agents
others=${OTHER_AGENTS:-$PWD/build/other-agents}
tests=(-n 2 tests/agents/real_agents.py tests/agents/real_bots.py)
[ -z "${OUTAGES:-}" ] || tests=(tests/agents/outages.py)

if [ $$ != 1 ]; then
    [ -x "$agents/node_modules/.bin/codex" ] ||
        npm install --silent --prefix "$agents" @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177
    [ -z "${OUTAGES:-}" ] || [ -x "$others/node_modules/.bin/opencode" ] ||
        npm install --silent --prefix "$others" @google/gemini-cli@0.72 opencode-ai@1.19
    exec unshare --net --mount --pid --fork --mount-proc bash "$0" "$@"
fi

ip link set lo up
# Codex refuses a home under /tmp, so the tests' homes go in /srv.
for folder in /var/spool/cron/crontabs /etc/cron.d /run /srv; do
    mount -t tmpfs -o mode=755 tmpfs "$folder"
done
mount --bind /dev/null /etc/crontab

programs=$agents/node_modules/.bin:$others/node_modules/.bin:$(dirname "$(command -v node)")
# Not exec: process 1 has to reap the supervisors.
env -i HOME=/srv LANG=C.UTF-8 AGENT_PATH="$programs" \
    .venv/bin/python -m pytest -q --basetemp /srv/tests "${tests[@]}" "$@"
