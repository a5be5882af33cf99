#!/usr/bin/env bats
# start, status, the gate, doctor, the labels and the CDI spec tell one story of a node, and so does health.
# shellcheck source=tests/cli/node.bash
source "$BATS_TEST_DIRNAME/node.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    use_components
    build -o plain
    build "${WITH[@]}" fabric-manager,nvlsm
}

with_plain_artifact() { make_node "$BATS_FILE_TMPDIR"/plain/*.tar.zst; }
up() { node start 2>/dev/null; }
two() { gpus 2 "$T4"; }
one_of_eight_unbound() { gpus 8 "$A100" && touch "$DEVICE/broken"; }
virtual_functions() { for _ in 1 2 3 4; do gpu "$A100" && ln -s ../0000:01:00.0 "$DEVICE/physfn"; done; }
excluded() { printf 'GPU Excluded:\t Yes\n' >>"root/proc/driver/nvidia/gpus/$ADDRESS/information"; }
falls_off() { printf '\xff\xff\xff\xff' >"$DEVICE/config"; }
lend() { rm -rf "root/proc/driver/nvidia/gpus/$ADDRESS" && ln -s ../../drivers/vfio-pci "$DEVICE/driver"; }
all_leave() { rm -r root/sys/bus/pci/devices/0000:0[12]:00.0; }
vgpu_capability() { { head -c 52 /dev/zero && printf '\x40' && head -c 11 /dev/zero && printf '\x09\x00\x10VF'; } >"$DEVICE/config"; }
other_specs() { for name in a b; do echo "kind: nvidia.com/gpu" >"root/run/cdi/$name.yaml"; done; }

# Each row: the state, the GPUs in the labels and in our CDI spec, what doctor says, and how the node gets so.
# shellcheck disable=SC2016 # the rows are run later
ROWS=(
    'ready|2|2|No problem|two'
    'ready|1|1|No problem|gpu $A100; virtual_functions'
    'ready|1|1|No problem|two; up; excluded'
    'ready|2|2|No problem|two; kernel_logs "NVRM: Xid (PCI:0000:01:00): 31, pid=1, name=python, Ch 00000008"'
    'ready|2|2|No problem|two; kernel_logs "NVRM: Xid (PCI:0000:01:00): 79, old" "NVRM: loading NVIDIA UNIX Open Kernel Module"'
    'ready|1|1|No problem|two; up; rm -r $DEVICE; configure gpus=1'
    'ready|1|1|No problem|two; configure gpus=2; up; lend'
    'ready|1|1|No problem|two; configure gpus=2; lend'
    'ready|1|1|No problem|two; configure gpus=1; lend'
    'ready|1|1|No problem|two; configure gpus=2; up; rm -r root/proc/driver/nvidia/gpus/$ADDRESS; echo vfio-pci >$DEVICE/driver_override'
    'unhealthy|1|1|0000:03:00.0 has left the bus|two; lend; gpu $T4; configure gpus=2; up; rm -r $DEVICE'
    'ready|8|8|No problem|hgx_b200; simulate fabric-is-up'
    'ready|8|8|No problem|with_plain_artifact; gpus 8 $B200; simulate fabric-is-up'
    'unhealthy|7|7|not the GPU at 0000:08:00.0|one_of_eight_unbound'
    'unhealthy|1|1|0000:02:00.0 has left the bus|two; up; rm -r $DEVICE'
    'unhealthy|1|1|0000:02:00.0 has fallen off the bus|two; up; falls_off'
    'unhealthy|||0000:01:00.0 has left the bus|two; up; all_leave'
    'unhealthy|2|2|serves 2 GPUs, and the setting gpus asks for 8|two; configure gpus=8'
    'unhealthy|2|2|status 15: Unable to determine the device handle|two; fault lost'
    'unhealthy|2|2|GPU at 0000:01:00 has reported the fatal Xid 95|two; kernel_logs "NVRM: Xid (PCI:0000:01:00 GPU-I:05): 95, pid=1, Uncontained"'
    'unhealthy|2|2|fatal SXid 24007|two; kernel_logs "nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 24007, Fatal, Link 30"'
    'unhealthy|8|8|without the fabric manager|with_plain_artifact; hgx_h100'
    'unhealthy|8|8|--with nvlsm,fabric-manager|with_plain_artifact; hgx_b200'
    'unhealthy|8|8|the fabric manager is not running|with_plain_artifact; hgx_h100; has_programs nv-fabricmanager'
    'unhealthy|8|8|no adapter here leads to the NVSwitches|gpus 8 $B200'
    'unhealthy|4|4|is not in its fabric: In Progress|with_plain_artifact; gpus 4 $GB200; up; minutes_pass'
    'unhealthy|2||several CDI specs|two; up; other_specs'
    'unhealthy|2|2|libcuda.so is missing|two; rm root/$LIBRARIES/libcuda.so'
    'waiting|8|8|the fabric manager is not running|hgx_h100'
    'waiting|8|8|(NVLSM) is not running|hgx_b200'
    'waiting|8|8|is not in its fabric: Completed, Insufficient Resources|hgx_h100; ADDRESS=0000:03:00.0; simulate fabric-is-up; fault fabric-error 23'
    'down|||there is no NVIDIA GPU, and require_gpu is set|configure require_gpu=yes'
    'down|||there is no NVIDIA GPU, and require_gpu is set|configure require_gpu=yes; two; up; all_leave'
    'down|||has bound no GPU|gpu $T4; touch $DEVICE/broken'
    'down|2||nvidia-uvm.ko.xz: Cannot allocate memory|two; up; rm -r root/sys/module/nvidia_uvm; echo 12 >root/fail-nvidia_uvm'
    'down|||Key was rejected|two; echo 129 >root/fail-insmod'
    'down|||nouveau holds the GPU|two; ln -s ../drivers/nouveau $DEVICE/driver'
    'down|||no modules for the running kernel|two; echo 6.13.0 >root/proc/sys/kernel/osrelease'
    'down|2|2|the loaded module is 800.1|two; up; echo 800.1 >root/sys/module/nvidia/version; holder 4242 python3'
    'down|||vGPU guest driver|gpu 27b8 1733; echo 19 >root/fail-insmod'
    'down|||vGPU guest driver|gpu 2236; vgpu_capability; touch $DEVICE/broken'
    'down|1||cannot make the MIG instances 1g.5gb|gpu $A100; configure mig=1g.5gb'
)

status_of() { "$@" >/dev/null 2>&1 && echo 0 || echo 1; }

views_agree() { # STATE LABELED IN_SPEC CAUSE HEALTH
    local bad=1 held=1 fails=0 healthy=false spec=root/run/cdi/nvbuild.json
    case $1:$5 in
    ready:*) bad=0 held=0 healthy=true ;;
    unhealthy:label) held=0 ;;
    unhealthy:hold | down:*) fails=1 ;;
    esac
    same "start $(status_of node start)" "start $fails"
    same "count $(label gpu.count)" "count $2"
    # A node that never came up has no labels.
    [ -e root/run/nvbuild/ready ] || healthy=
    same "healthy $(label healthy)" "healthy $healthy"
    same "spec $([ ! -e $spec ] || jq '.devices | length - 1' $spec)" "spec $3"
    expect $bad node status --json
    json_is '[.state, .ready, .holds_kubelet] | join(" ")' "$1 $(jq -n "$bad == 0") $(jq -n "$held == 1")"
    expect $held node gate kubelet.service
    expect $bad node doctor
    printed "$4"
    expect $bad node health
    same "${#lines[@]}" 1
}

check_rows() { # STEP
    local number row state labeled in_spec cause recipe health
    mv root fresh
    for ((number = 0; number < ${#ROWS[@]}; number += $1)); do
        row=${ROWS[number]}
        IFS='|' read -r state labeled in_spec cause recipe <<<"$row"
        echo "row: $row"
        rm -rf root
        cp -a fresh root
        eval "$recipe"
        for health in label hold; do
            echo "health=$health" >>root/etc/nvbuild/node.conf
            views_agree "$state" "$labeled" "$in_spec" "$cause" $health
            [ "$state" = unhealthy ] || break
        done
    done
}

@test "all views agree on every fifth node of the table, and doctor names the cause" {
    check_rows 5
}

# bats test_tags=full
@test "all views agree on each node of the table, and doctor names the cause" {
    check_rows 1
}

@test "the gate and refresh bring the labels and the CDI spec up to date, and a held kubelet back" {
    gpus 3 "$T4"
    configure health=hold
    node start
    rm -r "$DEVICE"
    expect 1 node doctor
    printed "does not fit the GPUs as they are now"
    expect 1 node gate kubelet.service
    said "0000:03:00.0 has left the bus"
    same "$(label gpu.count) $(label healthy) $(jq '.devices | length' root/run/cdi/nvbuild.json)" "2 false 3"
    gpu "$T4"
    expect 0 node refresh
    same "$(label gpu.count) $(label healthy)" "3 true"
    contains "$(calls systemctl)" "start -- kubelet.service"
    node gate kubelet.service
    expect 0 node refresh
    same "$stderr" ""
}

@test "health=off asks no GPU and sets no label, and health and doctor still check" {
    two
    fault lost
    configure health=off
    expect 0 node start
    expect 0 node status
    no_output label healthy
    expect 1 node health --json
    json_is '[.healthy, .served, .findings[0].check]' '[false,2,"answer"]'
    expect 1 node doctor
}

@test "health says what it could not check, and exits 1 for any fault at all" {
    two
    node start
    expect 0 node health
    printed "healthy: 2 GPUs; not checked: Xids: cannot open /dev/kmsg"
    kernel_logs "a quiet boot"
    expect 0 node health
    same "$output" "healthy: 2 GPUs"
    configure gpus=eight
    expect 1 node health
    printed 'gpus: found "eight"'
    expect 0 cat root/usr/lib/nvbuild/node-problem-detector.json
    json_is '[.rules[0] | .path, .args[], .condition] + [.conditions[].type]' '["/usr/bin/nvbuild-node","health","GPUProblem","GPUProblem"]'
}

# bats test_tags=full
@test "a driver that hangs is reported within the time limits, and kubelet still starts" {
    two
    node start
    simulate cold-start 1000
    expect 0 timeout 85 nvbuild-node --root root gate kubelet.service
    said "no answer within 60 seconds"
    rm "root/proc/driver/nvidia/gpus/$ADDRESS/information"
    mkfifo "root/proc/driver/nvidia/gpus/$ADDRESS/information"
    expect 0 timeout 60 nvbuild-node --root root gate kubelet.service
    said "the driver hangs"
    same "$(label healthy) $(jq '.devices | length' root/run/cdi/nvbuild.json)" "false 3"
}
