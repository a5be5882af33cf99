#!/bin/bash
# The GitHub Action's work: it prepares the runner, and puts the release of this checkout's version on later steps' PATH.
set -euo pipefail
top=$(dirname "$0")/..
version=$(cut -s -d'"' -f2 "$top/src/base/release.h")
home=$RUNNER_TEMP/nvbuild-$version archive=nvbuild-$version-$(uname -m).tar.gz
as_root=()
[ "$(id -u)" -eq 0 ] || as_root=(sudo)

if [ ! -x "$home/bin/nvbuild" ]; then
    gh release download "v$version" --repo "$REPOSITORY" --pattern "$archive" --dir "$RUNNER_TEMP" --clobber
    gh attestation verify "$RUNNER_TEMP/$archive" --repo "$REPOSITORY"
    tar -xzf "$RUNNER_TEMP/$archive" -C "$RUNNER_TEMP"
    echo "$home/bin" >>"$GITHUB_PATH"
fi

lists=PACKAGES
[ "${WITH_VM:-}" != true ] || lists+='|VM_PACKAGES'
"${as_root[@]}" apt-get update -qq
sed -En "s/^ARG ($lists)=\"(.*)\"/\\2/p" "$top/builder/Containerfile" |
    xargs "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends

# Ubuntu 24.04 and later forbid the user namespaces in which nvbuild compiles.
rule=kernel.apparmor_restrict_unprivileged_userns
! grep -qsx 1 "/proc/sys/kernel/${rule#*.}" || "${as_root[@]}" sysctl $rule=0
[ "${WITH_VM:-}" != true ] || [ ! -e /dev/kvm ] || [ -w /dev/kvm ] || "${as_root[@]}" chown "$(id -u)" /dev/kvm
