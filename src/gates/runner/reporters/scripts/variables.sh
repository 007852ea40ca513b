#!/bin/sh
# Puts the reporters in the environment, and takes them out again. `kit` is their folder.
# shellcheck disable=SC2154

node_preload="--require \"$kit/node/preload.cjs\""
ruby_preload="-r$kit/ruby/preload.rb"

add_preloads() {
  case ${PYTHONPATH-} in
    "$kit/python" | "$kit/python:"*) ;;
    *) export PYTHONPATH="$kit/python${PYTHONPATH:+:$PYTHONPATH}" ;;
  esac
  case ${NODE_OPTIONS-} in
    *"$node_preload"*) ;;
    *) export NODE_OPTIONS="$node_preload${NODE_OPTIONS:+ $NODE_OPTIONS}" ;;
  esac
  case ${RUBYOPT-} in
    *"$ruby_preload"*) ;;
    # RUBYOPT cannot quote a path with a space.
    *) [ "${kit#* }" != "$kit" ] || export RUBYOPT="$ruby_preload${RUBYOPT:+ $RUBYOPT}" ;;
  esac
}

# Leaves the environment as the tests would have it without Galley. So a runner that a test starts does not report.
hide_reporters() {
  drop_folders "$kit" "$PATH"
  PATH=$rest
  drop_folders "$kit" "${PYTHONPATH-}"
  set_or_unset PYTHONPATH "$rest"
  drop_option "$node_preload" "${NODE_OPTIONS-}"
  set_or_unset NODE_OPTIONS "$rest"
  drop_option "$ruby_preload" "${RUBYOPT-}"
  set_or_unset RUBYOPT "$rest"
}

# Sets `rest` to the search path $2 without the folder $1 and those in it.
drop_folders() {
  rest=
  unread=$2:
  while [ -n "$unread" ]; do
    case ${unread%%:*} in
      "$1" | "$1"/*) ;;
      *) rest=$rest:${unread%%:*} ;;
    esac
    unread=${unread#*:}
  done
  rest=${rest#:}
}

# Sets `rest` to the options $2 without the option $1.
drop_option() {
  case $2 in
    *"$1 "*) rest=${2%%"$1 "*}${2#*"$1 "} ;;
    *"$1") rest=${2%"$1"} rest=${rest% } ;;
    *) rest=$2 ;;
  esac
}

set_or_unset() {
  if [ -n "$2" ]; then export "$1=$2"; else unset "$1"; fi
}
