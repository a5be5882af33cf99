#!/usr/bin/env bats
# Debian's slurmctld and slurmd on a scratch node, with the stand-in NVML, in a network of their own.
# bats file_tags=full
# shellcheck source=tests/cli/node.bash
source "$BATS_TEST_DIRNAME/node.bash"

SLURM=$TOP/build/tools/slurm

# Starts a namespace in which the node's GPUs are this machine's. The node has the manual's settings.
start_slurm() {
    local name
    [ -d "$SLURM" ] || skip "needs Slurm, from scripts/test-tools.sh"
    cp -al "$SLURM" slurm 2>/dev/null || cp -a "$SLURM" slurm
    mkdir -p slurm/{etc/slurm,usr/local/bin,usr/lib/nvbuild,tmp,var/spool/slurmd,dev,proc,sys,run}
    for name in slurm/usr/sbin/*-wlm; do ln -s "${name##*/}" "${name%-wlm}"; done
    echo root:x:0:0::/:/bin/sh >slurm/etc/passwd
    echo root:x:0: >slurm/etc/group
    echo "127.0.0.1 localhost gpu1" >slurm/etc/hosts
    cp "$TOP/build/nvml.so" "slurm/$LIBRARIES/libnvidia-ml.so.1"
    ln -s libnvidia-ml.so.1 "slurm/$LIBRARIES/libnvidia-ml.so"
    cp -p root/usr/lib/nvbuild/slurm-health slurm/usr/lib/nvbuild
    # The scratch node's programs need this machine's, so a loop out here answers for the agent.
    mkfifo slurm/tmp/{question,answer}
    # shellcheck disable=SC2016 # the script expands them
    printf '%s\n' '#!/bin/sh' 'echo >/tmp/question' 'read -r status line </tmp/answer' 'echo "$line"; exit "$status"' |
        install /dev/stdin slurm/usr/local/bin/nvbuild-node
    # shellcheck disable=SC2094 # they are two pipes
    (set +e && while read -r <slurm/tmp/question; do
        line=$(node health)
        echo "$? $line" >slurm/tmp/answer
    done) >/dev/null 2>&1 3>&- &
    echo $! >>started
    python3 "$TOP/tests/tools/manual.py" blocks "$TOP/docs/slurm.md" >blocks.json
    for name in slurm gres; do jq -r ".[].text | select(startswith(\"# $name.conf\"))" blocks.json >slurm/etc/slurm/$name.conf; done
    sed -i '/^NodeName/d; s/^HealthCheckInterval=.*/HealthCheckInterval=2/' slurm/etc/slurm/slurm.conf
    printf '%s\n' ClusterName=test SlurmctldHost=gpu1 AuthType=auth/none CredType=cred/none ProctrackType=proctrack/pgid MailProg=/bin/true \
        SlurmdParameters=config_overrides "NodeName=gpu1 CPUs=$(nproc) Gres=gpu:2" "PartitionName=all Nodes=gpu1 Default=YES" >>slurm/etc/slurm/slurm.conf
    # Slurm resolves no name on a machine that has only 127.0.0.1.
    unshare --net sh -c 'busybox ip link set lo up && busybox ip address add 127.0.0.2/8 dev lo && exec "$@"' - \
        bwrap --unshare-pid --unshare-uts --unshare-ipc --hostname gpu1 --die-with-parent --bind slurm / --dev /dev --proc /proc \
        --ro-bind /sys /sys --dev-bind root/dev/nvidia0 /dev/nvidia0 --dev-bind root/dev/nvidia1 /dev/nvidia1 --bind root /node --chdir / \
        --setenv NVBUILD_NVML_ROOT /node --setenv NVBUILD_NVML_STATE /node/smi --setenv PATH /usr/sbin:/usr/bin:/bin --json-status-fd 4 \
        sh -c 'slurmctld -D & exec slurmd -D' >slurm.log 2>&1 3>&- 4>pid &
    echo $! >>started
    eventually grep -qs child-pid pid
}

inside() { nsenter --all --root --wd --target "$(jq '."child-pid" // empty' pid)" env PATH=/usr/bin:/bin "$@"; }
# shellcheck disable=SC2053 # it is a pattern
shows() { [[ $(inside sinfo -h -N -o '%t %E' 2>&1) == $1 ]]; }
becomes() { eventually shows "$1" || eventually shows "$1" || { cat slurm.log && inside scontrol show node && false; }; }

@test "the node registers its GPUs and runs a job; a fault drains it with the finding, and only that drain is resumed" {
    gpus 2 "$T4"
    kernel_logs "a quiet boot"
    node start
    start_slurm
    becomes "idle none"
    contains "$(cat slurm.log)" "2 GPU system device(s) detected"
    # shellcheck disable=SC2016 # the job expands it
    expect 0 inside timeout 60 srun --gres=gpu:1 sh -c 'echo "job with GPU $CUDA_VISIBLE_DEVICES"'
    same "$output" "job with GPU 0"
    echo "# $(inside sinfo -h -N -o '%N %G %t'); $output" >&3
    fault memory-errors 3
    becomes "drain nvbuild: the GPU at 0000:02:00.0 has had 3 uncorrected memory errors"
    echo "# $(inside sinfo -h -N -o '%t %E')" >&3
    fault memory-errors 4
    becomes "drain nvbuild: * 4 uncorrected*"
    fault memory-errors 0
    becomes "idle none"
    inside scontrol update NodeName=gpu1 State=DRAIN "Reason=new fan"
    inside env -i /usr/lib/nvbuild/slurm-health
    fault lost
    inside env -i /usr/lib/nvbuild/slurm-health
    shows "drain new fan"
    inside scontrol update NodeName=gpu1 State=RESUME
    becomes "drain nvbuild: nvidia-smi failed with status 15*"
    printf '#!/bin/sh\nexec sleep 300\n' | install /dev/stdin slurm/usr/local/bin/nvbuild-node
    inside timeout 60 env -i /usr/lib/nvbuild/slurm-health
    becomes "drain nvbuild: the GPUs gave no answer within 42 seconds"
}
