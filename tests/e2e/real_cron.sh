#!/usr/bin/env bash
# A real cron daemon runs the installed entry. It works in mount and process namespaces of its
# own, so it sees none of the machine's crontabs, and whatever it starts ends with it.
set -euo pipefail
if [ $$ != 1 ]; then
    exec unshare --mount --pid --fork --mount-proc bash "$0"
fi
for folder in /var/spool/cron/crontabs /etc/cron.d /run; do
    mount -t tmpfs -o mode=755 tmpfs "$folder"
done
mount --bind /dev/null /etc/crontab

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
home="$scratch/it's 50% \\& \"中文\""
mkdir -p "$home/bin"
export HOME=$scratch PATH="$home/bin:$PWD/.venv/bin:/usr/sbin:/usr/bin:/bin"

# Only the PATH that the entry carries can find this. It goes on until it is told to stop.
cat >"$home/bin/agent" <<'AGENT'
#!/bin/sh
echo $$ >started
while [ ! -e stop ]; do sleep 0.1; done
echo "outlived the tick"
AGENT
chmod +x "$home/bin/agent"
echo '- {name: inbox, run: [agent]}' >"$home/tasks.yml"

tick() { emrg-tick --home "$home" "$@"; }
within() {
    for _ in $(seq "$1"); do
        if eval "$2"; then return; fi
        sleep 1
    done
    echo "not within $1 seconds: $2" >&2
    exit 1
}

printf 'HOME=%s\nMAILTO=""\n# mine\n0 0 1 1 * true\n' "$scratch" | crontab -
crontab -l >"$scratch/before"
cron -f &
# cron notices a change by the spool's time in whole seconds.
sleep 2
tick install --scheduler cron
tick install --scheduler cron >/dev/null
test "$(crontab -l | grep -c emrg_tick)" = 1

within 130 'test -s "$home/started" && test -e "$home/wake-state/_idle"'
within 10 '! grep -qs -- "--[q]uiet" /proc/[0-9]*/cmdline'
kill -0 "$(cat "$home/started")"
tick doctor
touch "$home/stop"
within 10 'tick logs inbox | grep "outlived the tick"'

tick uninstall
crontab -l | cmp - "$scratch/before"
echo "cron ran the entry, the run outlived its tick, and the crontab is as it was"
