#!/usr/bin/env bash
# The conditions against the real Dovecot, the real gh and a real Gitea, and the crash test for each
# of them. They run in namespaces that have loopback alone. Arguments go to pytest.
set -euo pipefail
gitea=$PWD/build/gitea

if [ $$ != 1 ]; then
    [ -x "$gitea/bin/gitea" ] || micromamba create --quiet --yes --prefix "$gitea" -c conda-forge gitea
    exec unshare --net --mount --pid --fork --mount-proc bash "$0" "$@"
fi

ip link set lo up
# Gitea runs as nobody, who may not be let into the checkout.
mount -t tmpfs -o mode=755 tmpfs /srv
cp "$gitea/bin/gitea" /srv

# Not exec: process 1 has to reap the supervisors.
REAL_SOURCES=1 GITEA=/srv/gitea .venv/bin/python -m pytest -q -n 4 "$@" \
    tests/conditions/test_{contract,mail,github}.py tests/conditions/real_gitea.py \
    tests/conversations/test_{content_contract,mail_replies,github_replies}.py \
    tests/test_condition_examples.py tests/e2e/crashes_of_each_source.py
