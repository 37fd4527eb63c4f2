#!/usr/bin/env bash
# The manual's recipes against a real one-node Slurm and a real sshd, in namespaces that have
# loopback alone. Whatever they start ends with them. Arguments go to pytest.
set -euo pipefail
# Without munged, the wait for its socket would never end.
hash munged slurmctld slurmd sshd
if [ $$ != 1 ]; then
    exec unshare --net --pid --uts --mount --fork --mount-proc bash "$0" "$@"
fi
ip link set lo up
# With only 127.0.0.1, Slurm resolves no address.
ip address add 127.0.0.2/8 dev lo
hostname localhost
for folder in /run /srv; do
    mount -t tmpfs -o mode=755 tmpfs "$folder"
done
mkdir -p /run/sshd /srv/{bin,munge,slurm,ssh,worker/agents}

head -c 64 /dev/urandom >/srv/munge/key
chmod 400 /srv/munge/key
munged --foreground --force --key-file /srv/munge/key --socket /srv/munge/socket \
    --pid-file /srv/munge/pid --seed-file /srv/munge/seed 2>/srv/munge/log &
export SLURM_CONF=/srv/slurm/slurm.conf
cat >$SLURM_CONF <<CONF
ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket=/srv/munge/socket
StateSaveLocation=/srv/slurm
SlurmdSpoolDir=/srv/slurm
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
KillWait=2
NodeName=localhost CPUs=4
PartitionName=all Nodes=localhost Default=YES
CONF
until [ -S /srv/munge/socket ]; do sleep 0.1; done
slurmctld -D >/srv/slurm/controller.log 2>&1 &
slurmd -D >/srv/slurm/node.log 2>&1 &

# The remote user exists only within these namespaces.
{ cat /etc/passwd; echo 'worker:*:4242:4242::/srv/worker:/bin/sh'; } >/srv/passwd
mount --bind /srv/passwd /etc/passwd
chown -R 4242 /srv/worker
for key in host user; do ssh-keygen -q -t ed25519 -N '' -f /srv/ssh/$key; done
cat >/srv/ssh/server <<CONF
ListenAddress 127.0.0.1:2222
HostKey /srv/ssh/host
AuthorizedKeysFile /srv/ssh/user.pub
SetEnv PATH=/srv/bin:/usr/bin:/bin
CONF
cat >/srv/ssh/client <<CONF
Host worker
HostName 127.0.0.1
Port 2222
User worker
IdentityFile /srv/ssh/user
UserKnownHostsFile /srv/ssh/known
CONF
echo "[127.0.0.1]:2222 $(cat /srv/ssh/host.pub)" >/srv/ssh/known
/usr/sbin/sshd -D -e -f /srv/ssh/server 2>/srv/ssh/log &
# ssh finds its settings by the real home, whatever HOME says.
printf '#!/bin/sh\nexec /usr/bin/ssh -F /srv/ssh/client "$@"\n' >/srv/bin/ssh
chmod +x /srv/bin/ssh

timeout 60 bash -c 'until sinfo --noheader 2>/dev/null | grep -q idle; do sleep 0.5; done'
# Not exec: process 1 has to reap the supervisors.
.venv/bin/python -m pytest -q tests/e2e/real_machines.py "$@"
