#!/bin/sh
# Installs the oldest Python that the wheel supports, in which the tests install it.
set -eu
prefix=$HOME/.cache/coremask/python
[ -x "$prefix/bin/python" ] ||
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge python=3.10 >&2
echo "export COREMASK_OLDEST_PYTHON='$prefix/bin/python'"
