#!/bin/sh
# apt runs this before it installs anything, with the packages' files on stdin.
# It refuses a new kernel whose NVIDIA modules are neither installed nor among them.
set -eu
coming=$(while IFS= read -r file; do dpkg-deb -f "$file" Package; done)
# shellcheck disable=SC2016 # dpkg-query expands these
installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p')

for package in $coming; do
    release=$(echo "$package" | sed -nE '/-dbg(sym)?$/d; s/-unsigned//; s/^linux-image-([0-9])/\1/p')
    if [ -z "$release" ] || echo "$installed" | grep -qxF "$package"; then continue; fi
    for other in $coming $installed; do
        case $other in nvbuild-nvidia-*-modules-"$release") continue 2 ;; esac
    done
    echo "The kernel $release has no NVIDIA modules, so a node that boots it loses its GPUs." >&2
    echo "Build and publish them with: nvbuild --kernel $release --format deb" >&2
    echo "To install the kernel all the same, set NVBUILD_ANY_KERNEL=yes." >&2
    [ "${NVBUILD_ANY_KERNEL:-}" = yes ] || exit 1
done
