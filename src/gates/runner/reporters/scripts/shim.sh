#!/bin/sh
# Stands in for a program on PATH. Each shim sets `kit` and `shimmed`, the program's name, and reads this file.
# shellcheck disable=SC2154
. "$kit/variables.sh"

# A version manager's own shim may search PATH again, and must not come back here.
drop_folders "$kit/shims/$shimmed" "$PATH"
# Nor must a link to this shim.
drop_folders "${0%/*}" "$rest"
PATH=$rest

# Whether one of the words after $1 matches the extended regular expression $1.
has_word() {
  word_pattern=$1
  shift
  printf '%s\n' "$@" | grep -Eqx -e "$word_pattern"
}

# Makes `report_file`, for the runner $1 and the format $2. If it stays empty, the runner started and left no report.
begin_report() {
  hide_reporters
  report_folder=$(mktemp -d "$kit/state/$1.XXXXXX")
  report_file=$report_folder/$1.$2
  : >"$report_file"
}

# Runs a command, and copies its output to the report. A pipeline would lose its exit status, so that goes in a file.
record() {
  { "$@"; echo $? >"$report_folder/status"; } | tee "$report_file"
}

exit_as_recorded() {
  exit "$(cat "$report_folder/status")"
}

stops_at_first_failure() {
  [ -s "$kit/request/stop" ]
}

shim_go() {
  # `-C` has to be the first flag.
  if [ "${1-}" = -C ] && [ "${3-}" = test ]; then
    cd "$2" && shift 2
  elif [ "${1-}" = test ] && [ "${2-}" = -C ]; then
    cd "$3" && shift 3 && set -- test "$@"
  fi
  # `go run` and `go tool` put the real `go` first on their program's PATH.
  if [ "${1-}" != install ] && [ "${1-}" != get ] && has_word '(gotest.tools/)?gotestsum(@.*)?' "${2-}"; then
    begin_report gotestsum go
    GOTESTSUM_JSONFILE=$report_file exec go "$@"
  fi
  if [ "${1-}" != test ] || has_word '--?(c|n|h|help|list|bench|fuzz)(=.*)?' "$@"; then
    return
  fi
  shift
  begin_report go go
  # Of two equal flags the later counts, so the command's own win. Without `-count`, a rerun repeats a cached result.
  [ ! -s "$kit/request/tests" ] || set -- -run "^($(paste -sd '|' "$kit/request/tests"))\$" "$@"
  ! stops_at_first_failure || set -- -failfast "$@"
  if has_word '--?json(=true)?' "$@"; then
    record go test -count=1 "$@"
  else
    is_verbose=0
    ! has_word '--?v(=true)?' "$@" || is_verbose=1
    record go test -json -count=1 "$@" | awk -v verbose="$is_verbose" -f "$kit/go_text.awk"
  fi
  exit_as_recorded
}

shim_cargo() {
  toolchain=
  case ${1-} in +*) toolchain=$1 && shift ;; esac
  if ! has_word '--no-run|--list|-h|--help|--message-format.*' "$@"; then
    case "${1-} ${2-}" in
      "test "* | "t "*) shift && cargo_test "$@" ;;
      "nextest run" | "nextest r") shift 2 && cargo_nextest "$@" ;;
    esac
  fi
  # A build script is run again when a variable that it reads differs from the last build's.
  has_word 'run|r|xtask|make' "${1-}" || hide_reporters
  exec cargo ${toolchain:+"$toolchain"} "$@"
}

cargo_test() {
  begin_report cargo libtest
  # A quiet run does not name its tests.
  for argument; do
    shift
    case $argument in
      -q | --quiet) ;;
      *) set -- "$@" "$argument" ;;
    esac
  done
  stops_at_first_failure || has_word --no-fail-fast "$@" || set -- --no-fail-fast "$@"
  if [ -s "$kit/request/tests" ]; then
    has_word -- "$@" || set -- "$@" --
    while IFS= read -r test_name; do set -- "$@" "$test_name"; done <"$kit/request/tests"
  fi
  if [ -s "$kit/request/cargo-targets" ] &&
    ! has_word '--(lib|bins?|tests?|examples?|bench|benches|doc|all-targets)(=.*)?' "$@"; then
    # Examples are not built now, so a test that runs one must not find that of another tree.
    rm -rf "${CARGO_TARGET_DIR:-target}"/*/examples/*
    # shellcheck disable=SC2046
    record with_errors cargo ${toolchain:+"$toolchain"} test $(cat "$kit/request/cargo-targets") "$@"
    # A manifest may name its targets otherwise, and then Cargo stops before it builds anything.
    ! grep -Eq 'Running|Doc-tests|could not compile' "$report_file" || exit_as_recorded
  fi
  record with_errors cargo ${toolchain:+"$toolchain"} test "$@"
  exit_as_recorded
}

with_errors() {
  "$@" 2>&1
}

cargo_nextest() {
  begin_report nextest junit
  printf '[profile.default.junit]\npath = "%s"\n' "$report_file" >"$report_folder/settings.toml"
  stops_at_first_failure || has_word '--(no-)?fail-fast|--max-fail.*' "$@" || set -- --no-fail-fast "$@"
  cargo ${toolchain:+"$toolchain"} nextest run --tool-config-file "galley:$report_folder/settings.toml" "$@"
  exit_status=$?
  # The project's own settings may have sent the report elsewhere.
  [ -s "$report_file" ] ||
    find "${CARGO_TARGET_DIR:-target}/nextest" target/nextest -name '*.xml' -newer "$report_folder/settings.toml" \
      -exec cp {} "$report_file" \; 2>/dev/null
  exit "$exit_status"
}

shim_bats() {
  ! has_word '-[chvp]|--(count|help|version|pretty)|-F.*|--formatter.*' "$@" || return 0
  begin_report bats tap
  record bats "$@"
  exit_as_recorded
}

# Sets `option_value` to the value of the option $1 among the words after it, or to nothing.
find_option() {
  option_name=$1
  shift
  option_value=
  previous_word=
  for argument; do
    [ "$previous_word" != "$option_name" ] || option_value=$argument
    case $argument in "$option_name"=*) option_value=${argument#*=} ;; esac
    previous_word=$argument
  done
}

# Runs a command whose own option $1 names the file for its report, and takes a copy of that. Returns if it has none.
share_own_report() {
  find_option "$@"
  shift
  [ -n "$option_value" ] || return 0
  rm -f "$option_value"
  "$@"
  exit_status=$?
  cp "$option_value" "$report_file" 2>/dev/null
  exit "$exit_status"
}

shim_phpunit() {
  ! has_word '-h|--(help|version|list-.*|migrate-configuration|warm-coverage-cache)' "$@" || return 0
  begin_report phpunit junit
  share_own_report --log-junit "$shimmed" "$@"
  exec "$shimmed" "$@" --log-junit "$report_file"
}

shim_bun() {
  if [ "${1-}" = test ]; then
    shift
    begin_report bun junit
    share_own_report --reporter-outfile bun test "$@"
    exec bun test --reporter=junit --reporter-outfile="$report_file" "$@"
  fi
  # A script that Bun runs may call `bun test`.
  real_bun=$(command -v bun)
  add_preloads
  PATH=$kit/shims/bun:$PATH exec "$real_bun" "$@"
}

shim_dotnet() {
  # Microsoft.Testing.Platform has other options, and its reports need a package.
  if [ "${1-}" != test ] || has_word '-[ht]|--(help|list-tests)' "$@" || grep -qs Testing.Platform global.json; then
    return
  fi
  shift
  hide_reporters
  find_option --results-directory "$@"
  dotnet test --logger 'trx;LogFilePrefix=galley' "$@"
  exit_status=$?
  # Each project's report is written among its other results, such as its coverage, which have to stay where they are.
  find . ${option_value:+"$option_value"} -name 'galley_*.trx' | while IFS= read -r written; do
    [ ! -e "$written" ] || mv "$written" "$(mktemp -d "$kit/state/dotnet.XXXXXX")/dotnet.trx"
  done
  exit "$exit_status"
}

case $shimmed in
  bats) shim_bats "$@" ;;
  bun) shim_bun "$@" ;;
  cargo) shim_cargo "$@" ;;
  # Composer starts a script's PHP by this variable, and not by PATH.
  composer) export PHP_BINARY="$kit/shims/php/php" ;;
  # CTest's results are read from the check's output, since `make test` starts it by its full path.
  ctest) hide_reporters && exec ctest "$@" ;;
  # So are Deno's, since `deno task` starts `deno test` in the same way.
  deno) [ "${1-}" != test ] || { hide_reporters && exec deno "$@"; } ;;
  dotnet) shim_dotnet "$@" ;;
  go) shim_go "$@" ;;
  php) ! has_word '(.*/)?(phpunit|simple-phpunit|paratest|pest)(\.phar)?' "$@" || shim_phpunit "$@" ;;
  phpunit) shim_phpunit "$@" ;;
esac
# The command may have set one of the variables, as `PYTHONPATH=src pytest` does.
add_preloads
exec "$shimmed" "$@"
