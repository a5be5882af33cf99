#!/bin/sh
# The checks for a driver that systemd starts: from a tarball, packages, a system extension or a node image.
# shellcheck disable=SC2317,SC2154 # the functions are called through check; simulation.sh sets $nvml_state

property() { systemctl show --value -p "$2" "$1"; }
start_error() { journalctl -b -o cat -u nvidia-start -t nvbuild-node | sed -n '/^error:/{N;p;q}'; }

driver_started() { systemctl -q is-active nvidia-start || refute "$(start_error)"; }
kubelet_started() { systemctl -q is-active kubelet || refute "$(journalctl -b -o cat -u kubelet)"; }
kubelet_held() { [ ! -e /run/kubelet-saw ] || refute "it started without the driver"; }
kernel_accepts() { has "$(start_error)" "No such device"; }

persistenced_runs() {
    pid=$(property nvidia-persistenced MainPID)
    [ "$pid" != 0 ] || refute "$(journalctl -b -o cat -u nvidia-persistenced | tail -n 3)" || return
    has "$(ps -o user:32= -p "$pid")" nvidia-persistenced
}

kubelet_came_last() {
    kubelet_started || return
    for thing in /sys/module/nvidia_uvm /dev/nvidia0 /dev/nvidia-uvm /run/nvidia-persistenced/socket; do
        grep -qx "$thing" /run/kubelet-saw || refute "it started before $thing was there" || return
    done
    [ "$(property nvidia-persistenced ActiveEnterTimestampMonotonic)" -le \
        "$(property kubelet ExecMainStartTimestampMonotonic)" ] || refute "it started before persistenced"
}

labels_passed() {
    arguments=$(grep ^arguments: /run/kubelet-saw)
    has "$arguments" "nvidia.com/gpu.product=Tesla-T4,nvidia.com/gpu.count=$GPUS," &&
        has "$arguments" " --node-labels=users.own/label=kept --v=2"
}

# Stand-ins cannot answer nvidia-smi, which NVIDIA's generator of CDI specs needs too.
doctor_is_content() {
    findings=$(nvbuild-node doctor | grep -v '^ \|^No problem\|^Not checked\|^answer: .*No devices were found\|^cdi: .*own, without')
    [ -z "$findings" ] || refute "$findings"
}

has_cdi_spec() { grep -q nvidia.com/gpu /run/cdi/nvbuild.json; }
container_runs() { smi_in_container /usr/bin/nvidia-smi --device=nvidia.com/gpu=all; }

restart_is_free() {
    before=$(stat -c %i /sys/module/nvidia /dev/nvidiactl && property kubelet InvocationID)
    systemctl restart nvidia-start </dev/nvidiactl || refute "$(start_error)" || return
    [ "$before" = "$(stat -c %i /sys/module/nvidia /dev/nvidiactl && property kubelet InvocationID)" ] ||
        refute "the module was reloaded, or kubelet restarted"
}

# It takes only the time that the other checks leave.
units_are_valid() {
    complaints=$(nice -n 19 systemd-analyze verify --man=no /usr/lib/systemd/system/nv*.service kubelet.service 2>&1 ||
        echo "it failed")
    [ -z "$complaints" ] || refute "$complaints"
}

# An artifact's --set may have turned a feature off.
unless_off() { # SETTING NAME COMMAND [CHECKER]
    if grep -qx "$1=no" /usr/lib/nvbuild/node.conf; then
        report skip "$2" "the artifact sets $1=no"
    else
        "${4:-check}" "$2" "$3"
    fi
}

with_cdi() {
    if [ "$FORMAT" != image ]; then
        unless_off cdi "A container started through the CDI spec finds libcuda and runs nvidia-smi" container_runs \
            check_with_podman
        command -v podman >/dev/null || unless_off cdi "The CDI spec is written" has_cdi_spec
    elif command -v nvidia-ctk >/dev/null; then
        report skip "The CDI spec is written" "NVIDIA's generator needs a real GPU"
    else
        unless_off cdi "The CDI spec is written" has_cdi_spec
    fi
}

with_driver() {
    aside cdi with_cdi
    check "The modules load and bind every GPU" modules_bound
    check "The kernel finds the GSP firmware" firmware_found
    check "Device nodes and /dev/char links match /proc/devices" nodes_match
    check "nvidia-persistenced runs as its own user" persistenced_runs
    check "All that precedes kubelet's start" kubelet_came_last
    unless_off labels "kubelet gets the labels and keeps its own arguments" labels_passed
    rejoin cdi
    check "With /dev/nvidiactl open, restarting nvidia-start unloads nothing" restart_is_free
    check "nvbuild-node doctor finds no problem, but that stand-ins do not answer" doctor_is_content
}

simulate_on_host() {
    systemctl stop kubelet nvidia-ready.timer nvidia-ready 2>/dev/null
    simulate /usr/bin "$(sed -n 's|^library.\(.*/libnvidia-ml\.so\.1\)$|/\1|p' /usr/lib/nvbuild/index)"
}

# kubelet's start fails for as long as the gate holds it, and the agent then starts it again.
node_is_ready() {
    systemctl restart nvidia-start kubelet 2>/dev/null
    driver_started && becomes_ready nvbuild-node || return
    for _ in $(seq 60); do
        systemctl -q is-active kubelet && return
        sleep 1
    done
    kubelet_started
}

container_lists() {
    lists_gpus "$(in_container --device=nvidia.com/gpu=all --volume="$nvml_state:$nvml_state:ro" --rootfs /run/bare /usr/bin/nvidia-smi -L)"
}

containerd_lists() {
    make_bare_root
    lists_gpus "$(ctr run --rm --device nvidia.com/gpu=all --mount "type=bind,src=$nvml_state,dst=$nvml_state,options=rbind:ro" \
        --rootfs /run/bare nvbuild-test /usr/bin/nvidia-smi -L 2>&1)"
}

with_answers() {
    check_simulation simulate_on_host &&
        check "With the artifact's own settings the node is ready, and kubelet starts" node_is_ready || return 0
    if [ "$FORMAT" != image ] || ! systemctl -q is-active containerd; then
        unless_off cdi "A container lists the GPUs" container_lists check_with_podman
    elif ctr --version | grep -qE ' v?1\.'; then
        report skip "A container lists the GPUs" "containerd 1 reads CDI only for a cluster's pods, and its ctr does not"
    else
        unless_off cdi "A container lists the GPUs" containerd_lists
    fi
}

is_merged() {
    [ -e /usr/lib/nvbuild/index ] ||
        refute "$(journalctl -b -o cat -u nvbuild-sysext -p err | grep -A1 ^error: || journalctl -b -o cat -u systemd-sysext)"
}

under_verity() { has "$(cat /sys/block/dm-*/dm/uuid)" CRYPT-VERITY; }

from_installed_driver() {
    aside units check "systemd-analyze verify is clean" units_are_valid
    if [ "$GPUS" -eq 0 ]; then
        check "nvidia-start succeeds with no GPU" driver_started
        check "Nothing is loaded" nothing_loaded
        check "kubelet starts" kubelet_started
    elif [ "$FLAVOR" = proprietary ]; then
        check "The kernel accepts the module, which then says: No such device" kernel_accepts
        report skip "Device nodes, persistenced, CDI and labels" "only the open modules bind stand-in GPUs"
    elif check "nvidia-start succeeds" driver_started; then
        with_driver
        [ "$FORMAT" = image ] || with_answers
    else
        unless_off kubelet_waits "kubelet waits for the driver" kubelet_held
    fi
    rejoin units
}

from_artifact() {
    if [ "$FORMAT" != sysext ] || check "systemd-sysext merges the extension at boot" is_merged; then
        [ "$VERITY" -eq 0 ] || check "It is read through dm-verity" under_verity
        from_installed_driver
    elif [ "$GPUS" -gt 0 ] && [ "$BARE" -eq 0 ]; then
        check "kubelet waits for the driver" kubelet_held
    fi
}
