#!/bin/sh
# Installs a control plane, a kubelet, Helm and a container runtime, which `npm run test:cluster` starts.
set -eu
prefix=${COREMASK_CLUSTER:-$HOME/.cache/coremask/cluster}
[ -x "$prefix/bin/helm" ] ||
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    kubernetes-server=1.34 kubernetes-node=1.34 kubernetes-helm etcd runc >&2

# CDI takes containerd 1.7, which Debian has from release 13 on. Its packages are only unpacked.
[ -x "$prefix/debian/usr/bin/containerd" ] && exit
mkdir -p "$prefix/debian/lists/partial"
cd "$prefix/debian"
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian trixie main" >sources.list
set -- -qq -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=- -o Dir::State::Lists="$PWD/lists" \
  -o Dir::Cache="$PWD" -o APT::Sandbox::User="$(id -un)"
apt-get "$@" update >&2
apt-get "$@" download busybox-static/trixie containerd/trixie >&2
for package in ./*.deb; do dpkg-deb --extract "$package" .; done
