#!/bin/sh
# Installs a released binary of Galley, after checking it against the release's SHA-256 sums.
#
#   GALLEY_VERSION      a release such as v0.1.0 (default: the latest build of main)
#   GALLEY_INSTALL_DIR  where the binary goes (default: ~/.local/bin)
#   GALLEY_RELEASES     the URL of the releases, for a fork or a mirror
#   GALLEY_CHECKSUMS    a local file of sums to trust instead of the release's own
set -eu

fail() {
  echo "install.sh: $1" >&2
  exit 1
}

download() {
  curl --fail --silent --show-error --location --connect-timeout 10 --retry 3 --output "$work/$1" "$url/$1" ||
    fail "cannot download $url/$1. Check that the release exists."
}

# Everything is in a function, so that a download of this script that is cut short runs nothing.
main() {
  releases=${GALLEY_RELEASES:-https://github.com/OWNER/galley/releases}
  folder=${GALLEY_INSTALL_DIR:-$HOME/.local/bin}
  case $releases in
    */OWNER/*) fail "this copy of the script names no repository. Take it from a release, or set GALLEY_RELEASES." ;;
  esac
  case ${GALLEY_VERSION:-latest} in
    latest) url=$releases/latest/download ;;
    build-*) url=$releases/download/$GALLEY_VERSION ;;
    *) url=$releases/download/v${GALLEY_VERSION#v} ;;
  esac
  case $(uname -sm) in
    "Linux x86_64") target=x86_64-unknown-linux-gnu sha256=sha256sum ;;
    "Linux aarch64") target=aarch64-unknown-linux-gnu sha256=sha256sum ;;
    "Darwin x86_64") target=x86_64-apple-darwin sha256="shasum -a 256" ;;
    "Darwin arm64") target=aarch64-apple-darwin sha256="shasum -a 256" ;;
    *) fail "there is no binary for $(uname -sm). Galley runs on Linux and macOS; on Windows, use WSL." ;;
  esac

  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  archive=galley-$target.tar.gz
  download "$archive"
  [ -n "${GALLEY_CHECKSUMS:-}" ] || download SHA256SUMS
  grep -qFx "$(cd "$work" && $sha256 "$archive")" "${GALLEY_CHECKSUMS:-$work/SHA256SUMS}" ||
    fail "$archive does not match its checksum, so nothing was installed."

  tar -xzf "$work/$archive" -C "$work" galley
  mkdir -p "$folder"
  install -m 755 "$work/galley" "$folder/galley"
  version=$("$folder/galley" --version) || fail "the binary does not run here. Build it with cargo install."
  echo "Installed $version in $folder."
  case :$PATH: in
    *:"$folder":*) ;;
    *) echo "That folder is not on PATH." ;;
  esac
}

main
