#!/bin/sh
# A `command` agent that keeps its prompt, then plays the next turn that the story wrote for its role.
set -eu
NOTES=${0%/*}
turn=1
while [ -e "$NOTES/$GALLEY_ROLE-$turn.prompt" ]; do turn=$((turn + 1)); done
PROMPT=$NOTES/$GALLEY_ROLE-$turn.prompt
cat >"$PROMPT"

script=$NOTES/$GALLEY_ROLE-$turn.sh
[ -e "$script" ] || script=$NOTES/$GALLEY_ROLE-default.sh
# shellcheck source=/dev/null
. "$script"
