#!/bin/sh
# Installs the other JavaScript runtimes in which the library is tested. Those from npm are their makers' own packages.
set -eu
prefix=${COREMASK_RUNTIMES:-$HOME/.cache/coremask/runtimes}
"$(dirname "$0")/apt-install" chromium firefox-esr
if [ ! -x "$prefix/node_modules/.bin/workerd" ]; then
  mkdir -p "$prefix"
  npm install --prefix "$prefix" --loglevel=error bun@1.5.0 deno@2.9.6 workerd@1.20261211.1 >&2
fi
