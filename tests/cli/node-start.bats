#!/usr/bin/env bats
# nvbuild-node start, stop and gate, on a scratch tree.
# shellcheck source=tests/cli/node.bash
source "$BATS_TEST_DIRNAME/node.bash"

loaded_flavor() { calls insmod | head -n 1 | cut -d/ -f7; }

@test "the agent in an artifact is static and under 2 MB" {
    lacks "$(readelf -l root/usr/bin/nvbuild-node)" INTERP DYNAMIC
    [ "$(stat -c %s root/usr/bin/nvbuild-node)" -lt 2000000 ]
    gpu "$T4"
    expect 0 root/usr/bin/nvbuild-node start --root root
}

@test "start loads host dependencies first, then the modules in order" {
    gpu "$T4"
    expect 0 node start
    same "$(calls '\(insmod\|modprobe -- \)' | sed 's|/.*/||' | xargs)" \
        "modprobe -- video insmod nvidia.ko.xz insmod nvidia-uvm.ko.xz insmod nvidia-modeset.ko.xz"
    contains "$(ldconfig -p -C root/etc/ld.so.cache)" libnvidia-ml.so.1
}

@test "the flavor comes from the driver's table, and an unknown id gets open" {
    chosen() { # ID FLAVOR REASON
        reboot
        echo "0x$1" >"$DEVICE/device"
        expect 0 node start
        same "$(loaded_flavor)" "$2"
        said "$3"
    }
    gpu "$T4"
    chosen "$T4" open "Tesla T4 works with either"
    chosen "$V100" proprietary "Tesla V100-SXM2-16GB works only with proprietary"
    chosen "$UNKNOWN" open "10de:2c3a is not in the driver's table"
    configure "flavor.10DE:1EB8 = proprietary # no GSP on these"
    chosen "$T4" proprietary "the setting flavor.1eb8"
}

@test "mixed GPUs get the flavor that serves all, or an error that names the conflict" {
    gpu "$T4"
    gpu "$V100"
    expect 0 node start
    same "$(loaded_flavor)" proprietary
    reboot
    gpu "$B200"
    expect 3 node start
    said "V100-SXM2-16GB works only with proprietary, but NVIDIA B200 works only with open"
    no_output calls insmod
}

@test "a GPU that the artifact cannot drive is an error with the cure" {
    gpu "$K80"
    expect 3 node start
    said "no longer supports Tesla K80" 470.xx
    build --set require_gpu=yes
    make_node out/*-set.*.tar.zst
    expect 1 node start
    said require_gpu
    gpu "$V100"
    expect 3 node start
    said "--modules proprietary or both"
}

@test "options come from modprobe.d and then node.conf, and peermem only on request" {
    gpu "$T4"
    echo "options nvidia NVreg_A=1" >root/etc/modprobe.d/own.conf
    printf '\xef\xbb\xbf%s\r\n%s\r\n%s\r\n' 'options.nvidia="NVreg_B=2"' 'options.nvidia-uvm=x=1' 'peermem=True' \
        >root/etc/nvbuild/node.conf
    expect 0 node start
    contains "$(calls insmod)" "nvidia.ko.xz NVreg_A=1 NVreg_B=2" "nvidia-uvm.ko.xz x=1" nvidia-peermem.ko.xz
}

@test "a module that the administrator forbids is not loaded" {
    gpu "$T4"
    echo "quiet modprobe.blacklist=foo,nvidia" >root/proc/cmdline
    expect 3 node start
    said "the kernel command line forbids the module nvidia"
    echo "modprobe.blacklist=nvidiafb" >root/proc/cmdline
    echo "install nvidia /bin/false" >root/etc/modprobe.d/own.conf
    expect 3 node start
    said "modprobe.d disables the module nvidia"
    no_output calls insmod
}

@test "a faulty node.conf exits 6 with its line" {
    local end
    for end in '\n' '\r\n' '\r'; do
        printf '# comment%bkubelet_wait=no%b' "$end" "$end" >root/etc/nvbuild/node.conf
        expect 6 node start
        said "/etc/nvbuild/node.conf:2" "did you mean kubelet_waits?"
    done
    expect 2 resolve --set flavor=closed
}

@test "every device node has its major from /proc/devices, and a /dev/char link" {
    local device
    gpu "$T4"
    gpu "$T4"
    nvswitch
    printf 'DeviceFileGID: 44\nDeviceFileMode: 432\n' >root/proc/driver/nvidia/params
    node start
    same "$(cd root/dev && find . -type c -printf '%P\n' | LC_ALL=C sort | xargs stat -c '%n %Hr:%Lr %a %g')" \
        "nvidia-caps/nvidia-cap1 238:1 400 0
nvidia-modeset 195:254 660 44
nvidia-nvlink 237:0 666 0
nvidia-nvswitch0 236:0 666 0
nvidia-nvswitchctl 236:255 666 0
nvidia-uvm 511:0 666 0
nvidia-uvm-tools 511:1 666 0
nvidia0 195:0 660 44
nvidia1 195:1 660 44
nvidiactl 195:255 660 44"
    for device in root/dev/nvidia-caps/* root/dev/nvidia[0-9c]* root/dev/nvidia-[mnu]*; do
        [ "root/dev/char/$(stat -c %Hr:%Lr "$device")" -ef "$device" ]
    done
    sed -i 's/^511/510/' root/proc/devices
    node start
    same "$(stat -Lc %Hr:%Lr root/dev/char/510:1)" 510:1
}

@test "the CDI spec names each GPU, uvm, and the libraries where two kinds of container look" {
    gpu "$T4"
    gpu "$T4"
    node start
    expect 0 cat root/run/cdi/nvbuild.json
    json_is '[.kind, .devices[].name]' '["nvidia.com/gpu","0","1","all"]'
    json_is '[.devices[2].containerEdits.deviceNodes[].path]' '["/dev/nvidia0","/dev/nvidia1"]'
    printed /dev/nvidia-uvm-tools /dev/nvidiactl TRITON_LIBCUDA_PATH=/usr/lib64 '"containerPath": "/etc/OpenCL/vendors/nvidia.icd"'
    json_is '[.containerEdits.mounts[].containerPath | select(test("libcuda.so.1|smi"))]' \
        "[\"/$LIBRARIES/libcuda.so.1\",\"/usr/lib64/libcuda.so.1\",\"/usr/bin/nvidia-smi\"]"
}

@test "where NVIDIA's toolkit is installed, its generator owns the CDI spec" {
    gpu "$T4"
    node start
    has_programs nvidia-ctk
    node start
    node start
    same "$(ls root/run/cdi)" nvidia.yaml
    same "$(calls nvidia-ctk)" "nvidia-ctk cdi generate --output=/run/cdi/nvidia.yaml"
    # It is made again for persistenced's socket, and for another GPU.
    install -D /dev/null root/run/nvidia-persistenced/socket
    node refresh
    gpu "$T4"
    install -D /dev/stdin "root/proc/driver/nvidia/gpus/$ADDRESS/information" <<<"Device Minor: 1"
    node refresh
    same "$(calls nvidia-ctk | wc -l)" 3
    configure cdi=no
    node stop
    same "$(ls root/run/cdi)" nvidia.yaml
}

@test "labels are valid whatever the GPU is called, and kubelet keeps its own arguments" {
    local features=root/etc/kubernetes/node-feature-discovery/features.d/nvbuild
    gpu "$T4" abcd
    node start
    local product=Acme-s-T4-HOME-with-a-name-that-goes-on-for-more-than-sixty-thr
    same "$(head -n 6 "$features")" "nvidia.com/gpu.present=true
nvidia.com/gpu.driver-flavor=open
nvidia.com/nvbuild.gpu.product=$product
nvidia.com/nvbuild.gpu.count=1
nvidia.com/nvbuild.driver-version=$DRIVER
nvidia.com/nvbuild.healthy=true"
    configure gfd_labels=yes
    node start
    contains "$(cat "$features")" "nvidia.com/gpu.product=$product" nvidia.com/gpu.count=1 "nvidia.com/cuda.driver-version.full=$DRIVER"
    # shellcheck disable=SC2016 # it must stay text
    local own='--v=2 --x="a $b\c"'
    KUBELET_EXTRA_ARGS=$own node gate kubelet.service
    same "$(bash -c '. root/run/nvbuild/kubelet.env; echo "$KUBELET_EXTRA_ARGS"')" \
        "--node-labels=$(grep -Ev 'nvbuild\.(state|action|build-id)=' "$features" | paste -sd,) $own"
}

@test "nouveau or nova on the GPU is named, and start needs no network" {
    local driver
    gpu "$T4"
    for driver in nouveau NovaCore; do
        ln -sfn "../../../bus/pci/drivers/$driver" "$DEVICE/driver"
        expect 3 node start
        said "the driver $driver holds the GPU" update-initramfs
    done
    rm "$DEVICE/driver"
    expect 0 unshare --net nvbuild-node --root root start
    expect 0 unshare --net nvbuild-node --root root start
    lacks "$(grep -h '^[A-Z]' root/usr/lib/systemd/system/nvidia-start.service)" network
}

@test "a second start changes nothing, even while a GPU is in use" {
    gpu "$T4"
    node start
    holder 4242 python3
    : >root/calls
    snapshot >before
    expect 0 node start
    said "loaded already"
    snapshot | diff before -
    no_output cat root/calls
}

@test "another version is replaced only when idle; else its users are named and nothing is touched" {
    gpu "$T4"
    node start
    echo 800.1 >root/sys/module/nvidia/version
    holder 4242 python3
    holder 77 nvidia-persiste
    mkdir root/sys/module/nvidia/holders/gdrdrv
    # Only the label of its health changes.
    expect 1 node refresh
    : >root/calls
    snapshot >before
    expect 1 node start
    said "driver 800.1 is in use by python3 (pid 4242), the module gdrdrv"
    expect 1 node stop
    snapshot | diff before -
    no_output cat root/calls
    rm -r root/proc/{4242,77} root/sys/module/nvidia/holders/gdrdrv
    echo 1 >root/sys/module/nvidia_uvm/refcnt
    expect 1 node start
    no_output calls rmmod
    echo 0 >root/sys/module/nvidia_uvm/refcnt
    expect 0 node start
    same "$(calls rmmod | xargs)" "rmmod nvidia_modeset rmmod nvidia_uvm rmmod nvidia"
    same "$(cat root/sys/module/nvidia/version)" "$DRIVER"
}

@test "an unload that fails at the last moment puts back the modules and the daemons" {
    gpu "$T4"
    node start
    touch root/fail-rmmod-nvidia
    : >root/calls
    expect 1 node stop
    ls -d root/sys/module/nvidia{,_uvm,_modeset}
    contains "$(calls systemctl)" "--no-block start nvidia-persistenced.service"
    expect 0 node status
}

@test "stop takes away what start made" {
    gpu "$T4"
    node start
    expect 2 node stop --undo
    said "--undo is not an option of stop"
    [ -d root/sys/module/nvidia ]
    expect 0 node stop
    same "$(find root/{dev,run} ! -type d ! -name missed-boot)$(ls root/sys/module)" video
    same "$(label state) $(label action) $(label gpu.count)" "down restart "
    expect 0 node stop
}

@test "a node with no GPU, or one kept for passthrough, succeeds and loads nothing" {
    pci 0x10de 0x040300 10f8
    gpu "$T4"
    ln -s ../drivers/vfio-pci "$DEVICE/driver"
    echo 5.0.0-other >root/proc/sys/kernel/osrelease
    expect 0 node start
    no_output cat root/calls
    expect 0 node gate kubelet.service
    expect 0 node status
}

@test "what waiting cannot cure exits 3, with the cause and the cure" {
    local driver
    gpu "$T4"
    for driver in nouveau NovaCore; do
        ln -sfn "../drivers/$driver" "$DEVICE/driver"
        expect 3 node start
        said "the driver $driver holds the GPU" update-initramfs
    done
    rm "$DEVICE/driver"
    echo 129 >root/fail-insmod
    expect 3 node start
    said "Key was rejected" "mokutil --import"
    rm root/fail-insmod root/usr/lib/firmware/nvidia/*/*
    expect 3 node start
    said "GSP firmware"
    echo 6.13.0 >root/proc/sys/kernel/osrelease
    expect 3 node start
    said "no modules for the running kernel 6.13.0" "--kernel 6.13.0"
}

@test "the gate holds kubelet until a good start, which brings it up" {
    gpu "$T4"
    echo 12 >root/fail-insmod
    expect 1 node start
    expect 1 node gate k3s.service
    said "k3s.service waits for the NVIDIA driver" kubelet_waits=no
    configure kubelet_waits=no
    expect 0 node gate kubelet.service
    rm root/fail-insmod
    node start
    same "$(calls 'systemctl --no-block')" "systemctl --no-block start -- k3s.service"
}

redist() { # INDEX_VERSION PROGRAM_VERSION
    local name=fabricmanager-$1-archive platform=linux-x86_64
    [ "$MACHINE" = x86_64 ] || platform=linux-sbsa
    mkdir -p "redist/$name"/{bin,etc,share/nvidia/nvswitch}
    printf '#!/bin/sh\necho %s\n' "$2" | install /dev/stdin "redist/$name/bin/nv-fabricmanager"
    touch "redist/$name"/{LICENSE,etc/fabricmanager.cfg,share/nvidia/nvswitch/topology}
    tar -cJf redist/fm.tar.xz -C redist "$name"
    jq -n --arg hash "$(sha256 redist/fm.tar.xz)" --arg size "$(stat -c %s redist/fm.tar.xz)" \
        "{fabricmanager: {version: \"$1\", \"$platform\": {relative_path: \"fm.tar.xz\", sha256: \$hash, size: \$size}}}" \
        >"redist/redistrib_$DRIVER.json"
    NVBUILD_MIRROR+=" nvidia-redist=$PWD/redist"
}

@test "the fabric manager must be of the driver's version, by index and by content" {
    expect 3 build --fabric-manager
    said "NVIDIA publishes no fabric manager for driver $DRIVER"
    redist 901.1 901.1
    expect 3 build --fabric-manager
    said "has the fabric manager 901.1"
    redist "$DRIVER" 901.1
    expect 6 build --fabric-manager
    said "is not of version $DRIVER"
    never_said "compile "
}

@test "with NVSwitches and the fabric manager, kubelet waits for the fabric too" {
    redist "$DRIVER" "$DRIVER"
    build --with fabric-manager
    make_node out/*-fabric.tar.zst
    ls root/usr/share/nvidia/nvswitch/{fabricmanager.cfg,topology} root/usr/share/licenses/*/fabric-manager.LICENSE
    ls root/usr/lib/systemd/system/nvidia-fabricmanager.service
    gpu "$T4"
    node start
    [ ! -e root/run/nvbuild/nvswitch ]
    expect 0 node gate kubelet.service
    nvswitch
    node start
    expect 1 node gate kubelet.service
    said nvidia-fabricmanager
    simulate fabric-is-up
    node release
    contains "$(calls systemctl)" "start -- kubelet.service"
    expect 0 node gate kubelet.service
}

@test "activate says loudly that no extension is merged, unless the node has no GPU" {
    rm -r root/usr/lib/nvbuild
    printf 'ID=debian\nVERSION_ID="14"\n' >root/etc/os-release
    install -D /dev/null root/var/lib/extensions/nvidia-for-debian13.raw
    expect 0 node activate
    expect 0 node gate kubelet.service
    reboot
    gpu "$T4"
    expect 3 node activate
    said "no NVIDIA system extension is merged on debian:14" nvidia-for-debian13.raw
    expect 1 node gate kubelet.service
}

@test "from GKE's tree, start points the kernel at the firmware and mounts libraries where containers look" {
    local tree=home/kubernetes/bin/nvidia
    build --format gke
    make_node out/*.gke.tar.zst
    install -D -m 644 /dev/null root/sys/module/firmware_class/parameters/path
    gpu "$T4"
    expect 0 node start
    same "$(cat root/sys/module/firmware_class/parameters/path)" "/$tree/firmware"
    contains "$(calls insmod)" "/$tree/drivers/$KERNEL/open/nvidia.ko"
    no_output calls ldconfig
    same "$(jq -r --arg path "/$tree/lib64/libcuda.so.1" '.containerEdits.mounts[] | select(.hostPath == $path).containerPath' \
        root/run/cdi/nvbuild.json | xargs)" "/$LIBRARIES/libcuda.so.1 /usr/lib64/libcuda.so.1"
}

@test "the script of GKE's installer checks its download, unpacks it once, and starts the agent" {
    local script hash
    build --format gke
    serve
    cp out/*.gke.tar.zst www/driver
    yaml <out/*.gke-installer.yaml | jq '.[0].spec.template.spec.containers[0]' >container
    script=$(jq -r '.args[0]' container) hash=$(jq -r '.env[] | select(.name == "SHA256").value' container)
    mkdir node-home
    # With an empty /sys, the agent finds no GPU.
    install_on_node() { # PATH
        timeout 3 bwrap --unshare-pid --die-with-parent --dev-bind / / --bind node-home /home --tmpfs /run --tmpfs /sys \
            --setenv URL "$URL/$1" --setenv SHA256 "$hash" /bin/sh -ec "$script"
    }
    echo other >www/other
    expect 1 install_on_node other
    [ ! -e node-home/kubernetes/bin/nvidia/bin ]
    expect 124 install_on_node driver
    said "there is no NVIDIA GPU"
    expect 124 install_on_node absent
    [ -L node-home/kubernetes/bin/nvidia/lib64/libcuda.so.1 ]
}

@test "daemons ends its daemons when it is terminated" {
    local agent
    gpu "$T4"
    node start
    printf '#!/bin/sh\nsetsid sh -c "echo \\$\\$ >%s/daemon; exec sleep 100" >/dev/null 2>&1 &\nsleep 1\n' "$PWD" \
        >root/usr/bin/nvidia-persistenced
    nvbuild-node --root root daemons >messages 2>&1 3>&- &
    agent=$!
    eventually grep -q ^daemon messages
    cat daemon >>started
    kill -0 "$(cat daemon)"
    kill "$agent"
    wait "$agent"
    run -1 kill -0 "$(cat daemon)"
}
