#!/usr/bin/env bats
# nvbuild-node status and doctor, on a scratch tree.
# shellcheck source=tests/cli/node.bash
source "$BATS_TEST_DIRNAME/node.bash"

started() {
    gpu "${1:-$T4}" "${2:-}"
    node start
}

finds() { # CHECKS PART...
    expect 1 node doctor --json
    json_is '[.findings[].check] | unique | join(" ")' "$1"
    contains "$(node doctor)" "${@:2}"
}

healthy() {
    expect 0 node doctor --json
    json_is '[.ok, .findings]' '[true,[]]'
}

@test "status tells ready from not ready, and its JSON survives any GPU name" {
    gpu "$T4" abcd
    expect 1 node status --json
    json_is '[.ready, .loaded]' '[false,null]'
    node start
    expect 0 node status --json
    json_is '[.ready, .loaded.flavor, .installed.version, .gpus[0].id]' "[true,\"open\",\"$DRIVER\",\"10de:1eb8\"]"
    json_is '.gpus[0].name[:14]' "(Acme's) \"T4\","
    expect 0 node status
    printed "loaded     $DRIVER (open)"
}

@test "a healthy node has no finding, and the doctor changes nothing" {
    started
    snapshot >before
    healthy
    snapshot | diff before -
}

@test "a driver that is not loaded, or cannot be" {
    started
    reboot
    finds driver "the driver is not loaded"
    ln -s ../drivers/nouveau "$DEVICE/driver"
    finds driver "nouveau holds the GPU"
    rm root/usr/lib/nvbuild/index
    finds installation "nvbuild install"
}

@test "module and library versions that differ" {
    started
    echo 470.103.01 >root/sys/module/nvidia/version
    cp "root/$LIBRARIES"/libcuda.so.{"$DRIVER",901.1}
    ln -sf libcuda.so.901.1 "root/$LIBRARIES/libcuda.so.1"
    finds version "the loaded module is 470.103.01 and the libraries are $DRIVER" "leads to libcuda.so.901.1"
}

@test "missing firmware, nodes, links and linker cache entries" {
    started
    rm root/usr/lib/firmware/nvidia/*/* root/dev/nvidia-uvm root/dev/char/195:0 root/etc/ld.so.cache \
        "root/$LIBRARIES/libcuda.so"
    finds "device-link device-node firmware library linker-cache" gsp_tu10x.bin "/dev/nvidia-uvm is missing" \
        "/dev/char/195:0" "does not show libnvidia-ml.so.1" "Run \`ldconfig\`"
}

@test "a link that is gone for a moment, as when one of NVIDIA's programs starts, is no finding" {
    started
    ASAN_OPTIONS=detect_leaks=0 expect 0 strace -o trace -P "$PWD/root/dev/char/195:255" -e trace=?readlink,readlinkat \
        -e inject=?readlink,readlinkat:error=ENOENT:when=1 nvbuild-node --root "$PWD/root" doctor --json
    contains "$(cat trace)" INJECTED
    json_is .findings '[]'
}

@test "a toolkit that looks for the driver in an empty /run/nvidia/driver" {
    local configuration=root/usr/local/nvidia/toolkit/.config/nvidia-container-runtime/config.toml
    started
    printf '[nvidia-container-cli]\n  #root = "/run/nvidia/driver"\n' | install -D /dev/stdin "$configuration"
    healthy
    sed -i 's/#//' "$configuration"
    mkdir -p root/run/nvidia/driver
    finds toolkit-root 'Set root = "/"'
    mkdir root/run/nvidia/driver/usr
    healthy
}

# Debian's containerd 1.7 and 2 read each file; the stub only gives them the scratch tree's /etc.
@test "containerd's configuration counts as containerd reads it" {
    local release cri='[plugins."io.containerd.grpc.v1.cri"'
    set_up() { printf '%s\n' "version = 2" "$@" >root/etc/containerd/config.toml; }
    runtime() { printf '%s\n' "$cri.containerd.runtimes.$1]" 'runtime_type = "io.containerd.runc.v2"' "options = {BinaryName = '$2'}"; }
    started
    has_programs containerd kubelet nvidia-container-runtime
    mkdir -p root/etc/containerd/config.d
    for release in trixie forky; do
        [ -x "$TOP/build/tools/containerd-$release/containerd" ] || skip "needs containerd, from scripts/test-tools.sh"
        echo "$TOP/build/tools/containerd-$release/containerd" >root/containerd-is
        rm -f root/etc/containerd/config.d/*
        set_up
        if [ $release = trixie ]; then finds runtime "Set enable_cdi = true"; else healthy; fi
        set_up "$cri]" "enable_cdi = true"
        healthy
        set_up "$cri]" "enable_cdi = true" 'cdi_spec_dirs = ["/etc/cdi"]'
        finds runtime "Add /var/run/cdi"
        set_up "$cri]" "enable_cdi = false" "[plugins.'io.containerd.other.v1.x']" "enable_cdi = true"
        finds runtime "neither CDI nor"
        set_up 'disabled_plugins = ["io.containerd.grpc.v1.cri"]' "$cri]" "enable_cdi = true"
        finds runtime "CRI plugin disabled"
        set_up "$cri]" "enable_cdi = true" "$cri.containerd]" 'default_runtime_name = "nvidia"'
        finds runtime "the default runtime nvidia, and no runtime of that name"
        set_up "$(runtime nvidia /usr/bin/nvidia-container-runtime)"
        finds runtime "whose /usr/bin/nvidia-container-runtime is missing"
        { echo "version = 2" && runtime runc runc && runtime gpu /usr/sbin/nvidia-container-runtime; } >root/etc/containerd/config.d/99.toml
        set_up 'imports = ["/etc/containerd/config.d/*.toml"]' "$cri]" "enable_cdi = false"
        healthy
        set_up "$cri]" "enable_cdi = false"
        finds runtime "neither CDI nor"
        set_up "[unfinished"
        finds runtime "cannot read its configuration"
    done
}

@test "a CRI-O with neither CDI nor an NVIDIA runtime" {
    started
    has_programs crio
    mkdir -p root/etc/crio/crio.conf.d
    echo "crio version 1.30.1" >root/crio-version
    healthy
    echo 'cdi_spec_dirs = ["/etc/cdi"]' >root/etc/crio/crio.conf.d/10.conf
    finds runtime "CRI-O does not read CDI specs"
    printf '%s\n' '[crio.runtime]' 'cdi_spec_dirs = [' '  "/etc/cdi", # static' '  "/var/run/cdi",' ']' 'default_runtime = "nvidia"' \
        >root/etc/crio/crio.conf.d/10.conf
    finds runtime "the default runtime nvidia, and no runtime of that name"
    printf '%s\n' '[crio.runtime.runtimes.nvidia]' 'runtime_path = "/usr/sbin/nvidia-container-runtime"' >root/etc/crio/crio.conf.d/20.conf
    finds runtime "whose /usr/sbin/nvidia-container-runtime is missing"
    has_programs nvidia-container-runtime
    healthy
}

unit() { printf '[Service]\nExecStart=%s\n' "$2" | install -D /dev/stdin "root/etc/systemd/system/$1.service"; }

runs() { # PID UNIT WORD...
    mkdir -p "root/proc/$1"
    echo "0::/system.slice/$2.service" >"root/proc/$1/cgroup"
    printf '%s\0' "${@:3}" >"root/proc/$1/cmdline"
}

@test "a kubelet under any unit's name has the gate, or is named" {
    started
    unit k3s-node $'/usr/local/bin/k3s \\\n    agent'
    unit k0sworker "/usr/local/bin/k0s worker"
    healthy
    unit acme "/opt/bin/kubelet --v=2"
    finds gate "acme.service runs a kubelet" /etc/systemd/system/acme.service.d/
    install -D -t root/etc/systemd/system/acme.service.d root/usr/lib/systemd/system/kubelet.service.d/90-nvbuild.conf
    healthy
    unit wrapped /opt/start-node.sh
    runs 700 wrapped /opt/bin/kubelet --v=2
    finds gate "wrapped.service runs a kubelet"
}

@test "the runtime that kubelet uses is examined, and no other; one that cannot be is named" {
    local folder=root/var/lib/rancher/k3s cdi=$'version = 2\n[plugins."io.containerd.grpc.v1.cri"]\nenable_cdi = true'
    [ -x "$TOP/build/tools/containerd-trixie/containerd" ] || skip "needs containerd, from scripts/test-tools.sh"
    started
    expect 0 node doctor
    printed "Not checked: the container runtime"
    has_programs containerd
    echo "$TOP/build/tools/containerd-trixie/containerd" >root/containerd-is
    unit k3s "/usr/local/bin/k3s server"
    printf '#!/bin/sh\nexec %s "$@"\n' "$PWD/root/usr/sbin/containerd" | install -D /dev/stdin $folder/data/current/bin/containerd
    install -D /dev/stdin $folder/agent/etc/containerd/config.toml <<<"$cdi"
    healthy
    json_is '.skipped | map(select(test("runtime")))' '[]'
    echo "version = 2" >$folder/agent/etc/containerd/config.toml
    finds runtime "neither CDI nor" /var/lib/rancher/k3s/agent
    runs 700 kubelet /usr/bin/kubelet --config=/etc/kubelet.yaml
    unit kubelet /usr/bin/kubelet
    unit containerd "/usr/sbin/containerd --config /etc/other.toml"
    echo "$cdi" >root/etc/other.toml
    healthy
    echo "containerRuntimeEndpoint: unix:///run/cri-dockerd.sock" >root/etc/kubelet.yaml
    expect 0 node doctor
    printed "Not checked: the container runtime: kubelet uses the one at unix:///run/cri-dockerd.sock"
}

@test "another libcuda that the loader would take, and a stale spec in /etc/cdi" {
    compat() {
        rm -f root/opt/compat/*
        echo | gcc -xc - -shared -Wl,-soname,libcuda.so.1 -o "root/opt/compat/libcuda.so.$1"
        /sbin/ldconfig -r root
    }
    started
    mkdir -p root/opt/compat root/etc/cdi
    echo /opt/compat >root/etc/ld.so.conf
    compat 470.57.02
    finds linker-cache "programs get /opt/compat/libcuda.so.1"
    compat 990.1
    healthy
    echo "hostPath: /usr/lib64/libcuda.so.535.1" >root/etc/cdi/nvidia.yaml
    finds cdi "/etc/cdi/nvidia.yaml is for another driver"
}

@test "systemd orders each known user of the GPUs after the driver, and after MIG" {
    local name after
    cp /bin/true root/usr/bin
    for name in sysinit basic shutdown; do printf '[Unit]\nDefaultDependencies=no\n' >"root/usr/lib/systemd/system/$name.target"; done
    for name in k3s-node k0sworker snap.k8s.kubelet slurmd nvidia-dcgm dcgm-exporter nvidia-fabricmanager nvidia-imex; do
        unit $name /usr/bin/true
        for after in start persistenced ready; do
            [[ $after$name != readynvidia-[fi]* ]] || continue
            # This closes a circle only if the unit is ordered so.
            printf '%s\n' "[Unit]" DefaultDependencies=no "Requires=$name.service nvidia-start.service" "After=$name.service" \
                "Before=nvidia-$after.service" >root/etc/systemd/system/probe.target
            contains "$name $after $(systemd-analyze verify --root=root --man=no probe.target 2>&1)" "ordering cycle"
        done
    done
}

@test "a newer kernel without modules, and a competing driver" {
    started
    mkdir -p root/usr/lib/modules/6.12.{9,11}+deb13
    touch root/usr/lib/modules/6.12.{9,11}+deb13/modules.order
    package_has root nvidia-kernel-dkms /usr/src/nvidia-current-550.163.01/dkms.conf
    package_has root nvidia-container-toolkit /usr/bin/nvidia-ctk
    finds "newer-kernel other-driver" "--kernel 6.12.11+deb13" "apt-get purge nvidia-kernel-dkms\`"
    json_is '.findings | length' 2
}

@test "a CDI spec that is missing, or is ours because nvidia-ctk fails" {
    started
    rm root/run/cdi/*
    finds cdi "there is no CDI spec"
    has_programs nvidia-ctk
    echo 1 >root/fail-nvidia-ctk
    expect 0 node start
    same "$(ls root/run/cdi)" nvbuild.json
    finds cdi "nvidia-ctk failed with status 1"
    rm root/fail-nvidia-ctk
    node refresh
    same "$(ls root/run/cdi)" nvidia.yaml
    healthy
}
