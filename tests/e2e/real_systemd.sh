#!/usr/bin/env bash
# A real systemd user manager runs the installed entry. It works in namespaces and a cgroup of its
# own, so it sees none of the machine's units, and whatever it starts ends with it.
set -euo pipefail
if [ $$ != 1 ]; then
    root=$(findmnt --noheadings --types cgroup2 --output TARGET | head -n 1)
    group=$root$(sed -n 's/^0:://p' /proc/self/cgroup)/emrg-tick-test-$$
    mkdir "$group"
    trap 'sleep 1; find "$group" -depth -type d -exec rmdir {} +' EXIT
    (
        echo $BASHPID >"$group/cgroup.procs"
        exec unshare --mount --pid --cgroup --net --fork --mount-proc bash "$0"
    )
    exit
fi
mount -t tmpfs -o mode=755 tmpfs /run
mount -t tmpfs -o mode=755 tmpfs /var/spool/cron/crontabs
umount --recursive --lazy /sys/fs/cgroup
mount -t cgroup2 none /sys/fs/cgroup
mkdir -p /run/systemd/system /sys/fs/cgroup/manager
mkdir -p -m 700 /run/user/0
export XDG_RUNTIME_DIR=/run/user/0
source tests/e2e/held_agent.sh

(
    echo $BASHPID >/sys/fs/cgroup/manager/cgroup.procs
    exec env -i HOME="$HOME" XDG_RUNTIME_DIR=$XDG_RUNTIME_DIR /lib/systemd/systemd --user
) &
within 30 'systemctl --user show-environment >/dev/null 2>&1'

# The manager does not have this variable, so it does not look where the units are written.
export XDG_CONFIG_HOME=$scratch/only-in-the-shell
tick install --scheduler systemd
tick install --scheduler systemd >/dev/null 2>&1
see_the_run_outlive_its_tick true

tick uninstall
test -z "$(find "$scratch" -name 'emrg-tick*.service' -o -name 'emrg-tick*.timer')"
test -z "$(systemctl --user list-timers --all --no-legend 'emrg-tick*')"
echo "systemd ran the entry, the run outlived its tick, and no unit is left"
