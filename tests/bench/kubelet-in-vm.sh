#!/bin/sh
# For `nvbuild test --script`, while the GPUs answer: the time from the start of the driver's unit to that of kubelet,
# against bare insmod of the same modules and one nvidia-smi, in alternation. Both begin with no driver loaded.
modules=/usr/lib/modules/$(uname -r)/updates/nvidia

bare() {
    for module in nvidia nvidia-uvm nvidia-modeset; do
        insmod "$modules/$module".ko* || return
    done
    nvidia-smi >/dev/null
}

take_down() { systemctl stop nvidia-ready.timer kubelet nvidia-persistenced nvidia-start && nvbuild-node stop; }

# In milliseconds.
time_bare() {
    began=$(date +%s%N)
    bare && echo $((($(date +%s%N) - began) / 1000000))
}

moment() { systemctl show --value -p "$2TimestampMonotonic" "$1"; }

# By systemd's own record. It adds a line of each unit's share to /run/shares.
time_units() {
    systemctl start kubelet && nvbuild-node status >/dev/null || return
    began=$(moment nvidia-start InactiveExit) before=$began
    for step in "nvidia-start ActiveEnter" "nvidia-persistenced ActiveEnter" "nvidia-ready InactiveEnter" "kubelet ExecMainStart"; do
        # shellcheck disable=SC2086 # two words
        now=$(moment $step)
        printf '%s %d ms; ' "${step% *}" $(((now - before) / 1000)) >>/run/shares
        before=$now
    done
    echo >>/run/shares
    echo $(((now - began) / 1000))
}

median() { sort -n "$1" | sed -n 3p; }
spread() { echo "$(median "$1") ms ($(sort -n "$1" | sed -n 1p) to $(sort -n "$1" | sed -n 5p))"; }

for _ in 1 2 3 4 5; do
    take_down && time_bare >>/run/bare.ms || exit 1
    take_down && time_units >>/run/units.ms || exit 1
done
report pass "The shares of the last run" "$(tail -n 1 /run/shares)"
check "The way to kubelet takes at most 1.3 times insmod and nvidia-smi" \
    awk -v units="$(median /run/units.ms)" -v bare="$(median /run/bare.ms)" -v text="$(spread /run/units.ms) against $(spread /run/bare.ms)" \
    'BEGIN { printf "%s: %.2f", text, units / bare; exit units > 1.3 * bare }'
