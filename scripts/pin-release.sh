#!/usr/bin/env bash
# Edits the checkout into a release: the actions then fetch what was built, by hash, instead of compiling.
set -euo pipefail
usage='usage: pin-release.sh OWNER/NAME TAG IMAGE@DIGEST SHA256SUMS'
repository=${1:?$usage} tag=${2:?$usage} image=${3:?$usage} sums=${4:?$usage}

grep -qx '  image: Dockerfile' action.yml
sed -i "s|^  image: Dockerfile$|  image: docker://$image|" action.yml
sed -i "s|OWNER/galley|$repository|" install.sh
cp "$sums" native/SHA256SUMS
echo "$tag" >native/VERSION
