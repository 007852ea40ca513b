#!/bin/sh
# The demo's scripted agents. Attempt 1 breaks an old test, attempt 2 draws a finding, attempt 3 is right.
set -eu
turns=$(dirname "$0")/turns
turn=$(sed -n 's/^# .*[Aa]ttempt \([0-9]*\) of .*/\1/p')

edit() {
  cat >"$1"
  printf '{"event": "call", "tool": "edit", "input": "%s", "output": "", "succeeded": true}\n' "$1"
}

if [ "$GALLEY_ROLE" = supervisor ]; then
  cp "$turns/supervisor-$((turn - 1)).json" "$GALLEY_ANSWER"
  exit
fi
edit src/lib.rs <"$turns/lib-$turn.rs"
case $turn in
  1) edit tests/compound.rs <"$turns/compound.rs" ;;
  3) cat "$turns/compound.rs" "$turns/overflow.rs" | edit tests/compound.rs ;;
esac
cp "$turns/executor.json" "$GALLEY_ANSWER"
