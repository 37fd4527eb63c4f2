#!/usr/bin/env bash
# A real cron daemon runs the installed entry. It works in network, mount and process namespaces of its own, so it sees
# none of the machine's crontabs, and whatever it starts ends with it.
set -euo pipefail
if [ $$ != 1 ]; then
    # An installation outside the checkout, as a user has it.
    export INSTALLATION=$(mktemp -d)
    trap 'rm -rf "$INSTALLATION"' EXIT
    .venv/bin/uv venv --quiet --python .venv/bin/python "$INSTALLATION"
    .venv/bin/uv pip install --quiet --python "$INSTALLATION" --reinstall-package emrg-tick .
    unshare --net --mount --pid --fork --mount-proc bash "$0"
    exit
fi
ip link set lo up
for folder in /var/spool/cron/crontabs /etc/cron.d /run; do
    mount -t tmpfs -o mode=755 tmpfs "$folder"
done
mount --bind /dev/null /etc/crontab

COMMAND_UNDER_TEST=$INSTALLATION/bin/emrg-tick .venv/bin/python -m pytest -q tests/e2e/real_ten_jobs.py

source tests/e2e/held_agent.sh

printf 'HOME=%s\nMAILTO=""\n# mine\n0 0 1 1 * true\n' "$scratch" | crontab -
crontab -l >"$scratch/before"
cron -f &
# cron notices a change by the spool's time in whole seconds.
sleep 2
tick install --scheduler cron
tick install --scheduler cron >/dev/null
test "$(crontab -l | grep -c emrg_tick)" = 1

see_the_run_outlive_its_tick tick doctor

tick uninstall
crontab -l | cmp - "$scratch/before"
echo "cron ran the entry, the run outlived its tick, and the crontab is as it was"
