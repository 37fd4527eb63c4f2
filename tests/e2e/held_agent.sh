# A scratch home with one task, for the scripts that try a real scheduler.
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

# The arguments are a command to run while the agent is held.
see_the_run_outlive_its_tick() {
    within 130 'test -s "$home/started" && test -e "$home/wake-state/_idle"'
    within 10 '! grep -qs -- "--[q]uiet" /proc/[0-9]*/cmdline'
    kill -0 "$(cat "$home/started")"
    "$@"
    touch "$home/stop"
    within 10 'tick logs inbox | grep "outlived the tick"'
}
