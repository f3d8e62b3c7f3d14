#!/bin/sh
# Runs containerd and a kubelet, with the files in the current folder. It is started in mount and pid namespaces of its
# own, so that neither changes the host nor outlives the test.
set -eu
for folder in /run /var/lib /var/log /var/tmp; do mount -t tmpfs tmpfs $folder; done
# The kubelet would set the kernel's own options, so it finds them as it wants them.
mount -o bind,ro /proc/sys /proc/sys
for option in kernel/panic=10 kernel/panic_on_oops=1 vm/overcommit_memory=1 vm/panic_on_oom=0; do
  file=$(mktemp -p /run)
  echo "${option#*=}" >"$file"
  mount --bind "$file" "/proc/sys/${option%=*}"
done

# Two cards that are null devices.
mkdir dev
mount -t tmpfs tmpfs dev
mkdir dev/dri dev/shm
for name in null kmsg kfd dri/renderD128 dri/renderD129; do mknod -m 666 dev/$name c 1 3; done
cp -a /dev/zero /dev/random /dev/urandom dev
mount --bind dev /dev

containerd --config containerd.toml 2>containerd.log &
until ctr --namespace k8s.io images import image.tar >&2; do sleep 0.2; done
# The test restarts it by making this file.
while true; do
  kubelet --config kubelet.json --kubeconfig kubeconfig --hostname-override real &
  until rm restart 2>/dev/null; do sleep 0.2; done
  kill -KILL $!
  wait $! || true
done
