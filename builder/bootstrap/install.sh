#!/bin/sh
# Installs the NVIDIA driver at first boot. `nvbuild bootstrap` made this.
set -eu
umask 022
url='@URL@' sha256='@SHA256@' file='@FILE@' system='@SYSTEM@'
state=/var/lib/nvbuild

is_there() { echo "$sha256  $1" | sha256sum -c --status - 2>/dev/null; }

download() {
    if command -v curl >/dev/null; then
        curl -fsSL --connect-timeout 20 --speed-limit 1024 --speed-time 30 -o "$1" "$url"
    else
        wget -q -T 30 -t 1 -O "$1" "$url"
    fi && { is_there "$1" || ! echo "the download does not have the SHA-256 $sha256"; }
}

put() { mkdir -p "${1%/*}" && cat >"$1"; }
link() { mkdir -p "${2%/*}" && ln -sfn "$1" "$2"; }
record() { # KERNELS, with the files on stdin
    files=$(sed 's/.*/"&"/' | paste -sd,)
    echo "{\"format\":\"nvbuild-install\",\"version\":1,\"kernels\":[$1],\"files\":[$files]}" >$state/installed.json
}

# shellcheck source=/dev/null
found=$(. /etc/os-release && echo "$ID:${VERSION_ID:-} $(uname -m)")
[ "$found" = "$system" ] || { echo "this node is $found, and the driver is for $system" && exit 3; }

mkdir -p $state "${file%/*}"
for delay in 1 2 4 8 16 30 30 30 30 30 0; do
    ! is_there "$file" || break
    if download $state/download; then
        mv $state/download "$file"
    elif [ $delay -eq 0 ]; then
        rm -f $state/download
        echo "cannot download the driver" && exit 4
    else
        sleep $delay
    fi
done

# @STEPS@
sync
touch $state/bootstrapped
# udev has loaded it by now, and only later boots have the block.
modprobe -r nouveau 2>/dev/null || true
systemctl daemon-reload
systemctl start @UNIT@ || true
