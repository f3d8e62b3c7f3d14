#!/bin/sh
# Installs what the Go and Python hosts of the core need: wazero and wasmtime.
set -eu
prefix=${COREMASK_EMBED:-$HOME/.cache/coremask/embed}
root=$(cd "$(dirname "$0")/.." && pwd)
conda_forge() {
  folder=$1
  shift
  micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@" >&2
}

# The same Go as install-deploy.sh, so that it is fetched once.
go_prefix=${COREMASK_DEPLOY:-$HOME/.cache/coremask/deploy}-go
go=$(command -v go || echo "$go_prefix/bin/go")
[ -x "$go" ] || conda_forge "$go_prefix" go-nocgo
# This fetches wazero and fills the build cache.
(cd "$root/examples/go" && CGO_ENABLED=0 "$go" build -buildvcs=false -o /dev/null . >&2)

if [ ! -x "$prefix/venv/bin/pip" ] && ! python3 -m venv "$prefix/venv" >&2; then
  conda_forge "$prefix/python" python
  "$prefix/python/bin/python" -m venv --clear "$prefix/venv" >&2
fi
"$prefix/venv/bin/pip" install --quiet --disable-pip-version-check -r "$root/examples/python/requirements.txt" >&2

echo "export COREMASK_GO='$go'"
