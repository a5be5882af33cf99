#!/bin/sh
# Runs in the VM once kubelet's unit has had its turn. Results go to the second serial port.
# shellcheck disable=SC2317 # the functions are called through check
here=/usr/lib/nvbuild-test
# shellcheck source=/dev/null # sets GPUS and FLAVOR
. "$here/facts"
exec 9>/dev/ttyS1

report() { # RESULT NAME [DETAIL]
    printf '%s\t%s\t%s\n' "$1" "$2" "$(printf %s "${3:-}" | tr -s '\t\n ' ' ' | cut -c1-600)" >&9
}

# Runs a command; what it prints is the detail.
check() { # NAME COMMAND...
    name=$1
    shift
    if detail=$("$@" 2>&1 9>&-); then
        report pass "$name" "$detail"
    else
        report fail "$name" "$detail"
        return 1
    fi
}

refute() {
    echo "$*"
    return 1
}

has() { # TEXT PART
    case $1 in *"$2"*) ;; *) refute "expected \"$2\" in: $1" ;; esac
}

property() { systemctl show --value -p "$2" "$1"; }
start_error() { journalctl -b -o cat -u nvidia-start | sed -n '/^error:/{N;p;q}'; }

secure_boot() { has "$(cat /sys/kernel/security/lockdown)" "[integrity]"; }
driver_started() { systemctl -q is-active nvidia-start || refute "$(start_error)"; }
kubelet_started() { systemctl -q is-active kubelet || refute "$(journalctl -b -o cat -u kubelet)"; }
kubelet_held() { [ ! -e /run/kubelet-saw ] || refute "it started without the driver"; }
nothing_loaded() { [ ! -e /sys/module/nvidia ] || refute "nvidia is loaded"; }
kernel_accepts() { has "$(start_error)" "No such device"; }

modules_bound() {
    for module in nvidia nvidia_uvm nvidia_modeset; do
        [ -d "/sys/module/$module" ] || refute "$module is not loaded" || return
    done
    [ ! -e /sys/module/nouveau ] || refute "nouveau is loaded" || return
    set -- /sys/bus/pci/drivers/nvidia/0000:*
    [ -e "$1" ] || set --
    [ $# -eq "$GPUS" ] || refute "it has bound $# of $GPUS"
}

firmware_found() {
    (: </dev/nvidia0) 2>/dev/null
    dmesg | grep -m1 -oE 'direct-loading (firmware )?nvidia/[^ ]*gsp[^ ]*' ||
        refute "the kernel loaded no GSP firmware: $(dmesg | grep -i firmware | tail -n 2)"
}

node_is() { # NAME DRIVER MINOR
    number=$(awk -v name="$2" '$2 == name || $2 == name "-frontend" { print $1; exit }' /proc/devices):$3
    [ -c "/dev/$1" ] && [ "$(stat -c %Hr:%Lr "/dev/$1")" = "$number" ] || refute "/dev/$1 is not $number" || return
    [ "$(realpath "/dev/char/$number")" = "/dev/$1" ] || refute "/dev/char/$number does not lead to /dev/$1"
}

nodes_match() {
    for minor in $(seq 0 $((GPUS - 1))); do
        node_is "nvidia$minor" nvidia "$minor" || return
    done
    node_is nvidiactl nvidia 255 && node_is nvidia-modeset nvidia 254 && node_is nvidia-uvm nvidia-uvm 0 &&
        node_is nvidia-uvm-tools nvidia-uvm 1 && node_is nvidia-caps/nvidia-cap1 nvidia-caps 1
}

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
    has "$arguments" "gpu.product=Tesla-T4,nvidia.com/gpu.count=$GPUS," &&
        has "$arguments" " --node-labels=users.own/label=kept --v=2"
}

# Its root has a C library and nothing of NVIDIA's.
container_runs() {
    mkdir -p /run/bare/usr/lib/x86_64-linux-gnu /run/bare/lib64
    ln -s usr/lib /run/bare/lib
    cp -L /lib64/ld-linux-x86-64.so.2 /run/bare/lib64
    for library in c.so.6 m.so.6 dl.so.2 pthread.so.0 rt.so.1; do
        cp "/usr/lib/x86_64-linux-gnu/lib$library" /run/bare/usr/lib/x86_64-linux-gnu
    done
    # podman insists on a network helper even where it uses none.
    mkdir -p /usr/lib/podman
    ln -sf /bin/true /usr/lib/podman/netavark
    set -- podman --storage-driver=vfs --cgroup-manager=cgroupfs --events-backend=none run --rm \
        --network=none --log-driver=none --device=nvidia.com/gpu=all --env=LD_PRELOAD=libcuda.so.1 \
        --rootfs /run/bare
    printed=$("$@" /usr/bin/nvidia-smi 2>&1)
    case $printed in
    *libcuda*) refute "$printed" ;;
    *) has "$printed" "No devices were found" && echo "No devices were found, as is right for stand-ins" ;;
    esac
}

restart_is_free() {
    before=$(stat -c %i /sys/module/nvidia /dev/nvidiactl && property kubelet InvocationID)
    systemctl restart nvidia-start </dev/nvidiactl || refute "$(start_error)" || return
    [ "$before" = "$(stat -c %i /sys/module/nvidia /dev/nvidiactl && property kubelet InvocationID)" ] ||
        refute "the module was reloaded, or kubelet restarted"
}

units_are_valid() {
    complaints=$(systemd-analyze verify --man=no /usr/lib/systemd/system/nvidia-*.service kubelet.service 2>&1 ||
        echo "it failed")
    [ -z "$complaints" ] || refute "$complaints"
}

# An artifact's --set may have turned a feature off.
unless_off() { # SETTING NAME COMMAND
    if grep -qx "$1=no" /usr/lib/nvbuild/node.conf; then
        report skip "$2" "the artifact sets $1=no"
    else
        check "$2" "$3"
    fi
}

with_driver() {
    check "The modules load and bind every GPU" modules_bound
    check "The kernel finds the GSP firmware" firmware_found
    check "Device nodes and /dev/char links match /proc/devices" nodes_match
    check "nvidia-persistenced runs as its own user" persistenced_runs
    check "All that precedes kubelet's start" kubelet_came_last
    unless_off labels "kubelet gets the labels and keeps its own arguments" labels_passed
    unless_off cdi "A container started through the CDI spec finds libcuda and runs nvidia-smi" container_runs
    check "With /dev/nvidiactl open, restarting nvidia-start unloads nothing" restart_is_free
    check "nvbuild-node doctor finds no problem" nvbuild-node doctor
}

check "Secure Boot is on, so the kernel enforces signatures" secure_boot
if [ "$GPUS" -eq 0 ]; then
    check "nvidia-start succeeds with no GPU" driver_started
    check "Nothing is loaded" nothing_loaded
    check "kubelet starts" kubelet_started
elif [ "$FLAVOR" = proprietary ]; then
    check "The kernel accepts the module, which then says: No such device" kernel_accepts
    report skip "Device nodes, persistenced, CDI and labels" "only the open modules bind stand-in GPUs"
elif check "nvidia-start succeeds" driver_started; then
    with_driver
else
    unless_off kubelet_waits "kubelet waits for the driver" kubelet_held
fi
check "systemd-analyze verify is clean" units_are_valid
# In a subshell, so that an exit in it is a failed check and not a silent end.
# shellcheck source=/dev/null # the user's
(
    . "$here/script.sh"
    true
) || report fail "The script runs to its end" "it exited with status $?"
echo end >&9
