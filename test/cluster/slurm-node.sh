#!/bin/sh
# The first process of a node with its own mounts, network, pids and name. All that it starts ends with it.
# Arguments: the node's folder, which slurm.ts has filled, the unpacked packages, and a devices cgroup if there is one.
set -eu
cd "$1"
hostname node
ip link set lo up
# Slurm resolves nothing on a host whose only address is 127.0.0.1.
ip address add 127.0.0.2 dev lo
mount -t overlay overlay -o "lowerdir=$2/usr:/usr" /usr
mount -t overlay overlay -o "lowerdir=$PWD/etc:/etc" /etc
for folder in /var/tmp /var/lib /run; do mount -t tmpfs tmpfs $folder; done
chmod 755 /var/lib /run
mkdir /run/munge /run/spool
[ -z "${3-}" ] || mount --bind "$3" cgroup/devices

# The GPUs are a topology and device files with no driver behind them. Nothing opens them.
mount --bind class /sys/class
for device in null zero urandom; do
  touch dev/$device
  mount --bind /dev/$device dev/$device
done
mknod -m 666 dev/kfd c 60 0
for minor in 128 129 130 131; do mknod -m 666 dev/dri/renderD$minor c 60 $minor; done
mount --rbind dev /dev

mungekey --keyfile=/run/munge/key
munged --force --key-file=/run/munge/key --log-file=/run/munge/log --seed-file=/run/munge/seed
# The daemons go by the names under which they are started.
for daemon in slurmctld slurmd slurmstepd; do ln -s /usr/sbin/$daemon-wlm /run/$daemon; done
/run/slurmctld
/run/slurmd -d /run/slurmstepd
echo started
read -r _ || true
