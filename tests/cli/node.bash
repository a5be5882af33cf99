# A scratch node: an unpacked artifact, a made-up /sys and /proc, and stand-ins for its programs.
# shellcheck source=tests/cli/common.bash
source "$(dirname "${BASH_SOURCE[0]}")/common.bash"

export T4=1eb8 V100=1db1 K80=102d A100=20b2 H100=2330 GH200=2342 B200=2901 GB200=2941 UNKNOWN=2c3a

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    build --modules both
}

setup() {
    enter "$BATS_TEST_TMPDIR"
    needs_root # for mknod
    [ -x "$TOP/build/tools/smi-trixie/nvidia-smi" ] || skip "needs nvidia-smi, from scripts/test-tools.sh"
    make_node "$BATS_FILE_TMPDIR"/out/*.tar.zst
}

make_node() { # ARTIFACT
    rm -rf root
    unpack "$1" root
    ln -s usr/lib root/lib
    find root -type f \( -name nvidia-smi -o -name nvidia-persistenced \) -execdir cp "$FIXTURES/components/bin/{}" {} \;
    furnish_node
}

furnish_node() {
    mkdir -p root/{proc/{sys/kernel,driver/nvidia/capabilities/mig},sys/bus/pci/devices,usr/{sbin,lib/modprobe.d}} \
        root/{etc/{nvbuild,modprobe.d},run/systemd/system}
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
    printf -v ADDRESS 0000:%02x:00.0 ${#devices[@]}
    DEVICE=root/sys/bus/pci/devices/$ADDRESS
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
calls() { grep "^$1" root/calls || [ $? -eq 1 ]; }
reboot() { rm -rf root/sys/module root/run/{nvbuild,cdi,nvidia-persistenced} root/dev root/proc/driver/nvidia/gpus root/smi/persistence && : >root/calls; }
snapshot() { find root ! -name calls ! -type d -printf '%p %i %C@\n' | sort; }

holder() { # PID NAME
    mkdir -p "root/proc/$1/fd"
    echo "$2" >"root/proc/$1/comm"
    ln -s /dev/nvidiactl "root/proc/$1/fd/3"
}

gpus() { # COUNT DEVICE
    local left
    for ((left = $1; left > 0; left--)); do gpu "$2"; done
}

# An adapter's function with its InfiniBand port, as in the tests of NVIDIA/nvrc.
adapter() { # NAME PRODUCT_DATA CAP_MASK GUID
    local folder=root/sys/class/infiniband/$1
    pci 0x15b3 0x020700 1021
    printf '\x82\x09\x00ConnectX7\x90\x00\x00%s\x78' "$2" >"$DEVICE/vpd"
    mkdir -p "$folder/ports/1/gids"
    ln -s "../../../bus/pci/devices/$ADDRESS" "$folder/device"
    echo "$3" >"$folder/ports/1/cap_mask"
    echo "fe80:0000:0000:0000:$4" >"$folder/ports/1/gids/0"
}

hgx_h100() { gpus 8 "$H100" && nvswitch && nvswitch && nvswitch && nvswitch; }

# Only the last port will do: the others are an ordinary adapter's, forbid a subnet manager, or have no GUID.
hgx_b200() {
    gpus 8 "$B200"
    adapter mlx5_0 PN=MCX75310AAS 0x00000200 9999:9999:9999:9999
    adapter mlx5_1 SMDL=SW_MNG 0x00000400 aaaa:bbbb:cccc:dddd
    adapter mlx5_2 SMDL=SW_MNG 0x00000200 0000:0000:0000:0000
    adapter mlx5_3 SMDL=SW_MNG 0x00000200 0002:c903:0029:7de1
}

# These set the stand-in NVML's state: of all GPUs, and of the last one.
simulate() { install -D /dev/stdin "root/smi/$1" <<<"${2:-}"; }
fault() { simulate "$ADDRESS/$1" "${2:-}"; }
persistenced_runs() { simulate persistence && install -D /dev/null root/run/nvidia-persistenced/socket; }
kernel_logs() { mkdir -p root/dev && printf '4,100,5000000,-;%s\n' "$@" >>root/dev/kmsg; }
minutes_pass() { echo -1000 >root/run/nvbuild/gpu; }
label() { sed -n "s|^nvidia.com/nvbuild.$1=||p" root/etc/kubernetes/node-feature-discovery/features.d/nvbuild 2>/dev/null; }

# shellcheck disable=SC2034 # the tests use it
use_components() {
    NVBUILD_MIRROR+=" nvidia-redist=$FIXTURES/components/redist nvidia-cuda=$FIXTURES/components/cuda
        nvidia-toolkit-releases=$FIXTURES/components/toolkit"
    WITH=(--recipes "$FIXTURES/recipes" --recipes "$FIXTURES/components/recipes" --with)
}
