#!/bin/sh
# Unpacks Debian's Slurm and munge. Installing them would add users, make a key and start their services.
set -eu
prefix=${COREMASK_SLURM:-$HOME/.cache/coremask/slurm}
"$(dirname "$0")/apt-install" iproute2 libgcrypt20 libhwloc15 liblz4-1 libmunge2 libnuma1
[ -d "$prefix" ] && exit
as_root=$([ "$(id -u)" = 0 ] || echo sudo)
$as_root apt-get update -qq >&2
mkdir -p "$prefix.part"
cd "$prefix.part"
apt-get download -qq -o APT::Sandbox::User="$(id -un)" munge slurmctld slurmd slurm-client slurm-wlm-basic-plugins >&2
for package in *.deb; do
  dpkg-deb --extract "$package" .
  rm "$package"
done
mv "$prefix.part" "$prefix"
