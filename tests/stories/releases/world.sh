# shellcheck shell=bash
# The verbs of the stories of releases: a small copy of Galley with the real scripts, and a folder that is its GitHub.
export HOME=$PWD PATH=$SOURCE/tests/stories/releases/stand-ins:$PATH
export GITHUB_SERVER_URL=file://$PWD/github GITHUB_REPOSITORY=acme/galley
export ACTIONS_ID_TOKEN_REQUEST_TOKEN=dummy GITHUB_EVENT_NAME=push GITHUB_REF=refs/heads/main
export RELEASES=$PWD/github/acme/galley/releases IMAGE=public
export GIT_AUTHOR_NAME=owner GIT_AUTHOR_EMAIL=owner@example.com
export GIT_COMMITTER_NAME=owner GIT_COMMITTER_EMAIL=owner@example.com
THIS_PLATFORM=$(uname -m)-unknown-linux-gnu

git init --quiet --bare --initial-branch=main origin
git clone --quiet origin copy 2>/dev/null
mkdir -p copy/{.github/workflows,demo,examples,prompts,src,scripts}
cp -r "$SOURCE"/{Cargo.toml,action.yml,install.sh,native} copy
cp -r "$SOURCE/scripts/release" copy/scripts
touch copy/{.github/workflows/ci.yml,Cargo.lock,demo/a,examples/a,prompts/a}
sed -i 's/^version = .*/version = "3.1.0"/' copy/Cargo.toml

# push NAME [FILE]: pushes a commit to main, which the other verbs know as NAME.
push() {
  echo "$1" >"copy/${2:-src/main.rs}"
  git -C copy add --all
  git -C copy commit --quiet --message "$1"
  git -C copy push --quiet --force origin HEAD:main "HEAD:refs/heads/$1"
}

# publish NAME [PLATFORM]: the last job of that commit's release, if only that platform was built.
publish() {
  local job
  job=$(mktemp -d "$PWD/job-XXXX")
  git clone --quiet --branch "$1" origin "$job/checkout"
  mkdir "$job/dist"
  printf '#!/bin/sh\necho "built from %s"\n' "$1" >"$job/galley"
  tar -czf "$job/dist/galley-${2:-$THIS_PLATFORM}.tar.gz" -C "$job" galley
  (cd "$job/checkout" && scripts/release/publish ../dist registry/acme/galley)
}

# use REF: gets the binary as a user's job does, with the action at REF and no .git, and runs it.
use() {
  local job
  job=$(mktemp -d "$PWD/job-XXXX")
  git -C origin archive "$1" | tar -x -C "$job"
  GALLEY_AGENTS='' "$job/native/build" "$job/folder"
  echo "$1 runs: $("$job/folder/target/release/galley")"
}
