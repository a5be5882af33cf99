#!/usr/bin/env bats
# The components, and scratch nodes shaped as the boards that need them.
# shellcheck source=tests/cli/node.bash
source "$BATS_TEST_DIRNAME/node.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    use_components
    build "${WITH[@]}" fabric-manager,nvlsm,imex
}

# Runs the daemons as a node without systemd does, and prints the modules and daemons in their order.
boot() {
    rmdir root/run/systemd/system
    expect 0 node start --no-health
    nvbuild-node --root root daemons >messages 2>&1 3>&- &
    AGENT=$!
    echo "$AGENT" >>started
    eventually grep -q ^ready messages || { cat messages && false; }
    ORDER=$(grep -v 'ldconfig\|showconfig' root/calls | sed "s|$PWD/root||g; s|insmod .*/|insmod |")
}

halt() { kill "$AGENT" && wait "$AGENT"; }
loaded() { printf '%s\n' "modprobe -- video" "insmod nvidia.ko.xz$1" "insmod nvidia-uvm.ko.xz" "insmod nvidia-modeset.ko.xz" "${@:2}"; }

layer() { # FORMAT
    mkdir "$1" "$1.layout"
    tar -xf out/*".$1.tar" -C "$1.layout"
    unpack_layers "$1.layout" "$1"
}

@test "HGX H100: the fabric manager follows persistenced, and MIG follows the fabric" {
    hgx_h100
    configure mig=7g.80gb
    boot
    same "$(head -n 8 <<<"$ORDER")" "$(loaded "" "nvidia-persistenced --persistence-mode" "nv-fabricmanager -c /run/nvbuild/nv-fabricmanager.conf" \
        "nvidia-smi -i 0,1,2,3,4,5,6,7 -mig 1" "nvidia-smi mig -i 0 -cgi 7g.80gb -C")"
    same "$(sed "s|$PWD/root||" root/run/nvbuild/nv-fabricmanager.conf | xargs)" \
        "LOG_LEVEL=4 DAEMONIZE=1 TOPOLOGY_FILE_PATH=/usr/share/nvidia/nvswitch STATE_FILE_NAME=/var/run/fabricmanager.state DATABASE_PATH=/var/run"
    halt
}

@test "HGX B200: the bridge's modules, then NVLSM on the right port, then the fabric manager" {
    hgx_b200
    install -D /dev/stdin root/sys/class/infiniband_mad/umad3/dev <<<231:3
    boot
    same "$ORDER" "$(loaded "" "modprobe -- mlx5_ib" "modprobe -- ib_umad" "nvidia-persistenced --persistence-mode" \
        "nvlsm --config /run/nvbuild/nvlsm.conf --guid 0x0002c90300297de1 --pid_file /var/run/nvidia-fabricmanager/nvlsm.pid --log_file stdout" \
        "nv-fabricmanager -c /run/nvbuild/nv-fabricmanager.conf -g 0x0002c90300297de1")"
    same "$(stat -c %Hr:%Lr root/dev/infiniband/umad3)" 231:3
    ls root/run/nvbuild/{nvswitch,bridge}
    # If either ends, both do.
    kill "$(pgrep -P "$AGENT" -x nvlsm)"
    local status=0
    wait "$AGENT" || status=$?
    same "$status $(pgrep -fc "^$PWD/root/usr/bin/nv")" "1 0"
}

@test "HGX B200: a unit's start fails with the cause, and half of the daemons holds nothing" {
    hgx_b200
    touch root/fail-modprobe-ib_umad
    expect 0 node start
    said "need the module ib_umad" linux-modules-extra
    expect 3 node daemon nvlsm
    mv root/fail-modprobe-ib_umad root/fail-nvlsm
    expect 1 node daemon nvlsm
    said "ended before it was ready"
    sed -i '/^tool.*nvlsm/d' root/usr/lib/nvbuild/index
    expect 0 node gate kubelet.service
    said "without the NVLink subnet manager"
    [ ! -e root/run/nvbuild/nvswitch ]
}

@test "GB200: the driver keeps the GPUs' memory, no fabric daemon or IMEX starts, and the gate waits for the rack" {
    gpus 4 "$GB200"
    adapter mlx5_0 SMDL=SW_MNG 0x00000200 0002:c903:0029:7de1
    expect 0 node start
    expect 1 node gate kubelet.service
    said "is not in its fabric: In Progress"
    reboot
    simulate fabric-is-up
    boot
    same "$ORDER" "$(loaded " NVreg_CoherentGPUMemoryMode=driver" "nvidia-persistenced --persistence-mode")"
    halt
    contains "$(cat root/run/cdi/nvbuild.json)" /usr/bin/nvidia-imex-ctl
    ls root/usr/lib/systemd/system/nvidia-imex.service
    no_match -r '^Wants=.*nvidia-imex' root/usr/lib/systemd
    no_output find root -path '*.wants/*imex*'
    sed -i '/^tool.*imex/d' root/usr/lib/nvbuild/index
    rm root/usr/bin/nvidia-imex
    expect 1 node doctor
    printed "--with imex"
}

@test "GH200: older drivers get movable memory, and a persistenced that keeps root" {
    local version onlining=root/sys/devices/system/memory/auto_online_blocks
    gpu "$GH200"
    install -D /dev/stdin "$onlining" <<<offline
    node start
    same "$(cat "$onlining" root/run/nvbuild/persistenced.env | xargs)" "offline OPTIONS="
    reboot
    configure options.nvidia=NVreg_CoherentGPUMemoryMode=numa persistenced=--uvm-persistence-mode
    node start
    same "$(calls 'insmod.*nvidia.ko' | cut -d' ' -f3-) $(cat "$onlining")" "NVreg_CoherentGPUMemoryMode=numa online_movable"
    for version in 535.309.01:root 550.107.02:root 550.120: 560.35.03:root 565.57.01:; do
        sed -i "s/^driver.*/driver\t${version%:*}/" root/usr/lib/nvbuild/index
        echo "${version%:*}" >root/sys/module/nvidia/version
        node start
        same "$(sed -n s/RUN_AS=//p root/run/nvbuild/persistenced.env)" "${version#*:}"
    done
    grep -qx OPTIONS=--uvm-persistence-mode root/run/nvbuild/persistenced.env
}

@test "a release that can crash on a failed open gets the option against that" {
    local row
    gpu "$T4"
    for row in 550.54.15:NVreg_EnableNonblockingOpen=0 550.163.01: 555.58.02:NVreg_EnableNonblockingOpen=0 570.86.15:; do
        reboot
        sed -i "s/^driver.*/driver\t${row%:*}/" root/usr/lib/nvbuild/index
        node start || true
        same "$(calls 'insmod.*nvidia.ko' | cut -s -d' ' -f3-)" "${row#*:}"
    done
}

@test "mig= makes the instances before the CDI spec and kubelet, and a second start changes nothing" {
    gpu "$A100"
    gpu "$T4"
    configure "mig = 3g.40gb, 14"
    expect 0 node start --no-health
    [ ! -e root/run/cdi/nvbuild.json ]
    expect 1 node gate kubelet.service
    said "MIG instances are still to be made"
    expect 0 node refresh
    same "$(calls 'nvidia-smi\|systemctl --no-block')" "nvidia-smi -i 0 -mig 1
nvidia-smi mig -i 0 -cgi 3g.40gb,14 -C
systemctl --no-block start -- kubelet.service"
    expect 0 cat root/run/cdi/nvbuild.json
    json_is '[.devices[].name]' '["0","0:0","0:1","1","all"]'
    json_is '[.devices[2].containerEdits.deviceNodes[].path]' '["/dev/nvidia0","/dev/nvidia-caps/nvidia-cap49","/dev/nvidia-caps/nvidia-cap48"]'
    [ -c root/dev/nvidia-caps/nvidia-cap49 ]
    node gate kubelet.service
    persistenced_runs
    : >root/calls
    snapshot >before
    expect 0 node start
    snapshot | diff before -
    no_output cat root/calls
}

@test "other MIG instances are replaced only by a start, and only on an idle node" {
    gpu "$A100"
    configure mig=19,19
    node start
    configure mig=19 mig.10DE:20B2=7g.80gb
    : >root/calls
    expect 1 node refresh
    said "lacks the MIG instances 7g.80gb"
    holder 4242 python3
    expect 1 node start
    said "in use by python3"
    no_output calls nvidia-smi
    rm -r root/proc/4242
    expect 0 node start
    same "$(calls nvidia-smi | cut -d' ' -f5- | xargs)" "-dci -dgi -cgi 7g.80gb -C"
    gpu "$T4"
    reboot
    configure mig.1eb8=19
    expect 3 node start
    said "has no MIG"
    expect 2 resolve --set mig=half
    said "such as 3g.40gb"
}

@test "an Ampere GPU is reset for MIG where it can be, and else asks for one reboot" {
    gpu "$A100"
    simulate mode-awaits-reset
    configure mig=0
    expect 3 node start
    said "only after a reboot"
    expect 1 node doctor
    printed "Reboot once"
    touch "$DEVICE/reset"
    expect 0 node start
    contains "$(calls nvidia-smi)" "nvidia-smi -r" "-cgi 0 -C"
}

@test "a running A100 is reset for MIG with its daemons stopped, and they come back" {
    gpu "$A100"
    touch "$DEVICE/reset"
    node start
    persistenced_runs
    configure mig=0
    : >root/calls
    expect 0 node start
    same "$(calls 'nvidia-smi\|systemctl.*persistenced')" "nvidia-smi -i 0 -mig 1
systemctl stop nvidia-persistenced.service
nvidia-smi -r
systemctl --no-block start nvidia-persistenced.service
nvidia-smi mig -i 0 -cgi 0 -C"
}

@test "before persistenced nothing opens the GPUs, but for Ampere's mode" {
    hgx_h100
    has_programs nvidia-ctk
    simulate asked
    for setting in mig=none mig=19,19; do
        configure $setting
        expect 0 node start --no-health
        no_output xargs <root/smi/asked
    no_output calls nvidia-ctk
    done
    reboot
    rm -r root/sys/bus/pci/devices/*
    gpus 8 "$A100"
    expect 0 node start --no-health
    same "$(grep -c nvidia-smi root/smi/asked)" 3
}

@test "what a GPU manager does with MIG is no fault, and doctor names a GPU that it leaves unusable" {
    smi() { (cd root && "$TOP/tests/fixtures/boards/smi.sh" "$@"); }
    gpus 2 "$A100"
    node start
    smi -i 1 -mig 1
    expect 1 node doctor
    printed "0000:02:00.0 is in MIG mode and has no instances" "set mig=" "nvidia-smi -i 1 -mig 0"
    smi mig -i 1 -cgi 19,19 -C
    expect 0 node health
    configure mig=9
    node start
    smi mig -i 1 -cgi 14 -C
    expect 0 node health
    expect 0 node gate kubelet.service
    fault ecc-off-pending
    expect 1 node doctor
    printed "lacks the MIG instances 9, or has others" "its ECC mode from Enabled to Disabled"
}

@test "every component is locked, is in the SBOM, and runs in each image that takes it" {
    local program loader
    use_components
    expect 0 build "${WITH[@]}" fabric-manager,nvlsm,imex,container-toolkit --format tar,sysext,operator,talos,gke
    said "the operator format cannot run the container toolkit"
    same "$(jq -r '.inputs[] | select(.role | test("fabric|nvlsm|imex|toolkit")) | .role' out/*.lock.json | xargs)" \
        "nvlsm fabric-manager imex container-toolkit"
    contains "$(cat out/*toolkit.tar.zst.spdx.json)" nvidia-{nvlsm,fabric-manager,imex} cpe:2.3:a:nvidia:nvidia_container_toolkit
    lacks "$(cat out/*.operator.tar.spdx.json && tar -tf out/*.gke.tar.zst)" nvidia-container- nvidia-ctk
    layer operator
    layer talos
    loader=$(readelf -p .interp operator/usr/bin/nvlsm | grep -o '/.*')
    for program in nv-fabricmanager nvlsm nvidia-imex nvidia-imex-ctl; do
        expect 0 bwrap --unshare-all --ro-bind operator / --setenv LD_PRELOAD libgrpc_mgr.so "/usr/bin/$program"
        same "$stderr" ""
    done
    for program in nv-fabricmanager nvlsm nvidia-imex nvidia-ctk; do
        expect 0 bwrap --unshare-all --ro-bind talos/rootfs/usr/local /usr/local --ro-bind talos/rootfs/usr/local/lib "${loader%/*}" \
            --setenv LD_LIBRARY_PATH /usr/local/lib:/usr/local/lib/nvbuild/lib "/usr/local/bin/$program"
    done
    ls talos/rootfs/{etc/cri/conf.d/10-nvidia-container-runtime.part,usr/bin/nvidia-cdi-hook}
    same "$(yaml <out/*.talos-patch.yaml | jq -r '.[0].machine.kernel.modules[-2:][].name' | xargs)" "mlx5_ib ib_umad"
    expect 2 resolve --with container-toolkit --format operator
}

@test "driver 620's packages serve too, and a download that is not the pinned one is refused" {
    use_components
    expect 0 build --recipes "$FIXTURES/components/recipes-620" "${WITH[@]}" fabric-manager,imex
    contains "$(tar -tf out/*.tar.zst)" usr/bin/nv-fabricmanager usr/bin/nvidia-imex-ctl nvswitch/dgxh100_hgxh100_topology fabric-manager.LICENSE
    install -D /dev/stdin "other/nvlsm/linux-${MACHINE/aarch64/sbsa}/nvlsm-linux-${MACHINE/aarch64/sbsa}-2025.12.211-archive.tar.xz" <<<other
    expect 6 resolve --with nvlsm --mirror "nvidia-redist=$PWD/other"
    said "has the SHA-256"
    mkdir -p "cuda/repos/amzn2023/${MACHINE/aarch64/sbsa}"
    echo other >"cuda/repos/amzn2023/${MACHINE/aarch64/sbsa}/nvidia-fabricmanager-direct-2.0.0.rel106-1.$MACHINE.rpm"
    expect 6 nvbuild resolve --kernel 6.12 --driver 620 --fabric-manager --mirror "nvidia-cuda=$PWD/cuda"
    said "does not have the SHA-512"
}

@test "--with auto goes by the GPUs, and a board that lacks a part draws a warning" {
    roles() { jq -r '[.inputs[].role | select(test("fabric|nvlsm|imex"))] | join(" ")' <<<"$output"; }
    use_components
    expect 0 resolve "${WITH[@]}" auto --gpu b200
    same "$(roles)" "nvlsm fabric-manager"
    never_said "this build lacks"
    expect 0 resolve "${WITH[@]}" auto --gpu t4,h100-pcie
    no_output roles
    expect 0 resolve --gpu h100
    said "add --with fabric-manager,"
    expect 0 resolve --gpu b200 --fabric-manager
    said "add --with nvlsm,"
    expect 2 resolve --with auto
    said "--gpu"
    expect 3 resolve --gpu g6f.large
    said "vGPU guest driver"
}
