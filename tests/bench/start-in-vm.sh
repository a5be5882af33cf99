#!/bin/sh
# For `nvbuild test --script`: times `nvbuild-node start` against bare insmod of the same modules plus
# ldconfig, in alternation. Both begin with no driver loaded and no linker cache. The start is that of nvidia-start.service,
# which leaves the health checks to a later unit; their time is given apart.
modules=/usr/lib/modules/$(uname -r)/updates/nvidia

bare() {
    for module in nvidia nvidia-uvm nvidia-modeset; do
        insmod "$modules/$module".ko* || return
    done
    ldconfig
}

measure() { # FILE COMMAND...
    file=$1
    shift
    nvbuild-node stop && rm -f /etc/ld.so.cache || exit 1
    timed "$file" "$@" || exit 1
}

timed() { # FILE COMMAND...
    file=$1
    shift
    began=$(date +%s%N)
    "$@"
    result=$?
    echo $((($(date +%s%N) - began) / 1000000)) >>"$file"
    return $result
}

median() { sort -n "$1" | sed -n 3p; }

systemctl stop nvidia-ready.timer
for _ in 1 2 3 4 5; do
    measure /run/bare.ms bare
    measure /run/start.ms nvbuild-node start --no-health
    timed /run/health.ms nvbuild-node health
done
report pass "health's time, with GPUs that do not answer" "$(median /run/health.ms) ms"
check "start takes at most 1.2 times insmod plus ldconfig" \
    awk -v start="$(median /run/start.ms)" -v bare="$(median /run/bare.ms)" \
    'BEGIN { printf "%d ms against %d ms: %.2f", start, bare, start / bare; exit start > 1.2 * bare }'
