# A scratch node: an unpacked artifact, a made-up /sys and /proc, and stand-ins for its programs.
# shellcheck source=tests/cli/common.bash
source "$(dirname "${BASH_SOURCE[0]}")/common.bash"

export T4=1eb8 V100=1db1 K80=102d B200=2901 UNKNOWN=2c3a

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    build --modules both
}

setup() {
    enter "$BATS_TEST_TMPDIR"
    needs_root # for mknod
    make_node "$BATS_FILE_TMPDIR"/out/*.tar.zst
}

make_node() { # ARTIFACT
    rm -rf root
    unpack "$1" root
    mkdir -p root/{proc/{sys/kernel,driver/nvidia/capabilities/mig},sys/bus/pci/devices,usr/{sbin,lib/modprobe.d}} \
        root/{etc/{nvbuild,modprobe.d},run/systemd/system}
    ln -s usr/lib root/lib
    echo "$KERNEL" >root/proc/sys/kernel/osrelease
    printf '%s\n' "Character devices:" "195 nvidia" "236 nvidia-nvswitch" "237 nvidia-nvlink" \
        "238 nvidia-caps" "511 nvidia-uvm" >root/proc/devices
    printf 'DeviceFileMinor: 1\nDeviceFileMode: 256\nDeviceFileModify: 1\n' >root/proc/driver/nvidia/capabilities/mig/config
    has_programs insmod rmmod modprobe ldconfig systemctl
    touch root/calls
    pci 0x8086 0x030000 1234
}

has_programs() {
    local name
    for name; do cp "$TOP/tests/fixtures/node-stub.sh" "root/usr/sbin/$name"; done
}

pci() { # VENDOR CLASS DEVICE [SUBSYSTEM]
    local devices=(root/sys/bus/pci/devices/*)
    [ -e "${devices[0]}" ] || devices=()
    DEVICE=root/sys/bus/pci/devices/0000:0${#devices[@]}:00.0
    mkdir "$DEVICE"
    echo "$1" >"$DEVICE/vendor"
    echo "$2" >"$DEVICE/class"
    echo "0x$3" >"$DEVICE/device"
    echo "0x${4:-0000}" >"$DEVICE/subsystem_device"
}

gpu() { pci 0x10de 0x030200 "$@"; }
nvswitch() { pci 0x10de 0x068000 22a3; }
configure() { printf '%s\n' "$@" >root/etc/nvbuild/node.conf; }
node() { nvbuild-node --root root "$@"; }
calls() { grep "^$1" root/calls || true; }
reboot() { rm -rf root/sys/module root/run/{nvbuild,cdi} root/dev && : >root/calls; }
snapshot() { find root ! -name calls ! -type d -printf '%p %i %C@\n' | sort; }

holder() { # PID NAME
    mkdir -p "root/proc/$1/fd"
    echo "$2" >"root/proc/$1/comm"
    ln -s /dev/nvidiactl "root/proc/$1/fd/3"
}
