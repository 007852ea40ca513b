#!/bin/sh
# Replays a project's history through `galley verify`: each of the last COUNT commits up to TIP that is no merge and
# touches code is judged against its parent. Run it in a scratch clone of the project.
#
#   replay.sh TIP COUNT [OPTION of galley verify]...
#
# PROFILES may name a folder to use as .galley/. Each result is kept in .git/replay/.
set -eu
tip=$1 count=$2
shift 2
results=$(git rev-parse --absolute-git-dir)/replay
mkdir -p "$results"

# `galley verify` reads the profiles from --base and compares with the fork point, so they go on top of the parent.
with_profiles() (
  export GIT_INDEX_FILE="$results/index"
  git read-tree "$1"
  for file in "$PROFILES"/*; do
    git update-index --add --cacheinfo "100644,$(git hash-object -w "$file"),.galley/${file##*/}"
  done
  git -c user.name=Replay -c user.email=replay@localhost commit-tree -p "$1" -m Profiles "$(git write-tree)"
)

for commit in $(git log --no-merges -n "$count" --format=%h "$tip" -- '*.go' '*.js' '*.py' '*.rs' '*.ts'); do
  base=$commit^
  [ -z "${PROFILES:-}" ] || base=$(with_profiles "$base")
  status=0
  "${GALLEY:-galley}" verify --base "$base" --head "$commit" --allow-protected --json "$@" \
    >"$results/$commit.json" 2>"$results/$commit.log" || status=$?
  case $status in 0) result=passed ;; 1) result=REJECTED ;; *) result=ERROR ;; esac
  echo "$result $(git log -n 1 --format='%h %s' "$commit")"
done
