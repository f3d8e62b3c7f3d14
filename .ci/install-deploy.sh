#!/bin/sh
# Installs the programs that read what `plan --format` writes: Compose, systemd and the CDI library.
set -eu
prefix=${COREMASK_DEPLOY:-$HOME/.cache/coremask/deploy}
conda_forge() {
  folder=$1
  shift
  micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@" >&2
}

[ -x "$prefix/bin/docker-compose" ] || conda_forge "$prefix" docker-compose=5

go=$(command -v go || echo "$prefix-go/bin/go")
[ -x "$go" ] || conda_forge "$prefix-go" go-nocgo
(cd "$(dirname "$0")/../test/deploy/cdi" && CGO_ENABLED=0 "$go" build -buildvcs=false -o "$prefix/bin/read-cdi" . >&2)

"$(dirname "$0")/apt-install" systemd
