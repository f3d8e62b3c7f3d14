#!/bin/sh
# Installs the peers of the benchmarks that npm does not have: hwloc and SimPy.
set -eu
prefix=${COREMASK_BENCH:-$HOME/.cache/coremask/bench}
"$(dirname "$0")/apt-install" libhwloc-dev

if [ ! -x "$prefix/bin/pip" ] && ! python3 -m venv "$prefix" >&2; then
  micromamba create --yes --quiet --prefix "$prefix-python" --override-channels --channel conda-forge python >&2
  "$prefix-python/bin/python" -m venv --clear "$prefix" >&2
fi
"$prefix/bin/pip" install --quiet --disable-pip-version-check simpy==4.1.2 >&2
