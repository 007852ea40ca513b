#!/bin/sh
# Runs a check's command, which is its arguments, so that each test runner in it reports.
kit=${0%/*}
. "$kit/variables.sh"

# A script may ask whether a program is installed, so only those that are get a shim.
for shim in "$kit"/shims/*; do
  if command -v "${shim##*/}" >/dev/null; then
    PATH=$shim:$PATH
  fi
done
# This entry stays when the shims are gone. It tells a launcher that its children are observed too.
PATH=$PATH:$kit
add_preloads

# These would replay a cached log in place of running the tests.
[ ! -e turbo.json ] || export TURBO_FORCE=true
[ ! -e nx.json ] || export NX_SKIP_NX_CACHE=true

exec "$@"
