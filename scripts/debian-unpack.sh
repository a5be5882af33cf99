#!/bin/sh
# Unpacks packages into FOLDER, from a release and its backports on the host's Debian mirror. apt
# checks them as usual, and nothing is installed. RELEASE "host" means the host's own.
# With --closure, all that they depend on is unpacked too, from the release alone.
# A host that is no Debian uses the mirror of the recipe.
# Usage: debian-unpack.sh [--closure | --arch NAME] FOLDER RELEASE PACKAGE...
set -eu
get=download arch=$(dpkg --print-architecture)
if [ "$1" = --closure ]; then
    get="install --download-only --no-install-recommends -y"
    shift
elif [ "$1" = --arch ]; then
    arch=$2
    shift 2
fi
folder=$1 release=$2
shift 2
# shellcheck disable=SC2016 # apt expands these
source=$(apt-get indextargets --format '$(REPO_URI) $(CODENAME)' 'Origin: Debian' 'Label: Debian' | grep -m1 ' [a-z]*$') ||
    source="[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(sed -n '/^  debian:$/{n; s/.*url: //p}' "$(dirname "$0")/../recipes/os/debian.yaml") stable"
[ "$release" != host ] || release=${source##* }
apt=$(mktemp -d)
trap 'rm -rf "$apt"' EXIT
mkdir -p "$apt/lists/partial" "$apt/partial"
suites=$release
case $get:$release in install* | *:forky | *:sid | *:experimental) ;; *) suites="$release $release-backports" ;; esac
for suite in $suites; do
    echo "deb ${source% *} $suite main contrib non-free non-free-firmware"
done >"$apt/sources.list"

own_apt() {
    apt-get -qq -o "Dir::Etc::SourceList=$apt/sources.list" -o Dir::Etc::SourceParts=- \
        -o "Dir::State::Lists=$apt/lists" -o "Dir::Cache=$apt" -o Dir::State::status=/dev/null \
        -o "Dir::Cache::Archives=$apt" -o Debug::NoLocking=true -o APT::Sandbox::User=root \
        -o "APT::Architecture=$arch" -o "APT::Architectures=$arch" "$@" >&2
}

# shellcheck disable=SC2086 # split on purpose
(cd "$apt" && own_apt update && own_apt $get "$@")
for package in "$apt"/*.deb; do
    dpkg-deb -x "$package" "$folder"
done
