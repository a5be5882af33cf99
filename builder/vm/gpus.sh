#!/bin/sh
here=/usr/lib/nvbuild-test
# shellcheck source=/dev/null # sets FLAVOR
. "$here/facts"
echo 'module firmware_class +p' >/proc/dynamic_debug/control
# NVIDIA's generator asks the GPUs themselves, and stand-ins do not answer.
if command -v nvidia-ctk >/dev/null; then
    mkdir -p /etc/nvbuild
    printf '\ncdi=no\n' >>/etc/nvbuild/node.conf
fi
chip=0
[ "$FLAVOR" != open ] || chip=1
exec insmod "$here/stand-in.ko" chip=$chip
