#!/bin/sh
# Puts the judges that apt cannot install into build/tools. A test whose judge is missing is skipped.
# Usage: test-tools.sh [MORE CONDA-FORGE PACKAGES...]
set -eu
tools=$(realpath -m "$(dirname "$0")/../build/tools")
mkdir -p "$tools"

from_conda_forge() {
    for package; do
        shift
        [ -d "$tools/$package" ] || set -- "$@" "$package"
    done
    [ $# -gt 0 ] || return 0
    if ! command -v micromamba >/dev/null; then
        echo "test-tools.sh: without micromamba, the tests that need these are skipped:" "$@" >&2
        return
    fi
    for package; do
        micromamba create -q -y -p "$tools/$package" -c conda-forge "$package" >&2
    done
}

# Unpacked and not installed: one would start a service, and Debian 12 has the other only in
# backports. This reads that suite from the host's mirror, and changes nothing outside build/tools.
from_debian() {
    [ ! -d "$tools/debian" ] || return 0
    # shellcheck disable=SC2016 # apt expands these
    source=$(apt-get indextargets --format '$(REPO_URI) $(CODENAME)' 'Origin: Debian' 'Label: Debian' |
        grep -m1 ' [a-z]*$') || return 0
    apt=$tools/apt
    mkdir -p "$apt/lists/partial"
    printf 'deb %s main\n' "$source" "$source-backports" >"$apt/sources.list"
    own_apt() {
        apt-get -qq -o "Dir::Etc::SourceList=$apt/sources.list" -o Dir::Etc::SourceParts=- \
            -o "Dir::State::Lists=$apt/lists" -o "Dir::Cache=$apt" -o APT::Sandbox::User=root "$@" >&2
    }
    (cd "$apt" && own_apt update && own_apt download "$@")
    for package in "$apt"/*.deb; do
        dpkg-deb -x "$package" "$apt/root"
    done
    mv "$apt/root/usr" "$tools/debian"
    rm -rf "$apt"
}

from_conda_forge syft talosctl "$@"
from_debian docker-registry pkcs11-provider
