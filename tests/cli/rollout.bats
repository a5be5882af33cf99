#!/usr/bin/env bats
# The files in fleet/, with real Ansible, kubectl and an API server. The nodes are scratch folders.
# bats file_tags=full
# shellcheck source=tests/cli/updates.bash
source "$BATS_TEST_DIRNAME/updates.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    make_driver 900.1
    make_driver 901.1
    make_driver 902.1
}

# The API server does not end without its etcd.
teardown() { [ ! -f "$BATS_TEST_TMPDIR/started" ] || xargs kill -9 <"$BATS_TEST_TMPDIR/started"; }

# Each runs 900.1, and cannot load 902.1.
make_nodes() { # NAME...
    local name
    export NODES=$PWD/nodes AGENT=$TOP/build/nvbuild-node
    mkdir bin
    ln -s "$TOP/tests/fixtures/scratch-login.sh" bin/ssh
    ln -s "$TOP/tests/fixtures/scratch-login.sh" bin/chroot
    for name; do
        mkdir -p "nodes/$name"
        (cd "nodes/$name" && make_bare_node && touch boots root/fail-version-902.1 &&
            nvbuild-release install "$BATS_FILE_TMPDIR"/900.1/*.tar.zst --root root && node start)
    done
}

# The loaded driver, and the number of reboots.
drivers() { for name in nodes/*; do echo "$(cat "$name/root/sys/module/nvidia/version"):$(wc -l <"$name/boots")"; done | xargs; }

# As Node Feature Discovery and kubelet would.
register() {
    local name
    for name in nodes/*; do
        jq -Rn --arg name "${name#*/}" --arg kernel "$KERNEL" '{apiVersion: "v1", kind: "Node",
            metadata: {name: $name, labels: ([inputs | split("=") | {(.[0]): .[1]}] | add)},
            status: {nodeInfo: {kernelVersion: $kernel}, conditions: [{type: "Ready", status: "True"}]}}' \
            <"$name/root/etc/kubernetes/node-feature-discovery/features.d/nvbuild" | kubectl apply -f -
    done
}

use_ansible() {
    command -v ansible-playbook >/dev/null || skip "needs ansible-core"
    export ANSIBLE_INVENTORY=$PWD/inventory ANSIBLE_SSH_EXECUTABLE=$PWD/bin/ssh ANSIBLE_PIPELINING=true ANSIBLE_SSH_ARGS='' \
        ANSIBLE_SSH_TRANSFER_METHOD=piped ANSIBLE_REMOTE_TMP=/var/cache/ansible LC_ALL=C.UTF-8
    printf '%s\n' "[gpu:vars]" ansible_python_interpreter=/usr/bin/python3 ansible_become=false "[gpu]" "$@" >inventory
}

roll_out() { # VERSION [OPTION...]
    ansible-playbook "$TOP/fleet/ansible/rollout.yml" -e "nvbuild_tarball=$(echo "$BATS_FILE_TMPDIR/$1"/*.tar.zst) nvbuild_ready_timeout=2" \
        "${@:2}" </dev/null 2>&1 | cat
    return "${PIPESTATUS[0]}"
}

@test "Ansible updates three nodes, changes nothing the second time, and stops a bad driver at the first, which goes back" {
    cordoned() { kubectl get nodes -o json | jq -r '[.items[] | select(.spec.unschedulable).metadata.name] | join(" ")'; }
    use_ansible a b c
    make_nodes a b c
    start_apiserver
    register
    kubectl cordon c
    expect 0 roll_out 901.1
    same "$(drivers) $(cordoned)" "901.1:1 901.1:1 901.1:1 c"
    expect 0 roll_out 901.1
    same "$(grep -c ' changed=0 ' <<<"$output")" 3
    expect 0 roll_out 902.1 --check --limit a
    expect 2 roll_out 902.1
    printed "left the node down" "The node now has 901.1, and is ready"
    same "$(drivers) $(cordoned)" "901.1:3 901.1:1 901.1:1 c"
    expect 2 roll_out 902.1
    printed "rollback --undo"
    same "$(drivers) $(cd nodes/b && stored)" "901.1:3 901.1:1 901.1:1 900.1 901.1"
}

@test "the report reads what kubectl and Ansible really save" {
    local options
    summary() { nvbuild fleet "$@" --json | jq -r '[.nodes[] | "\(.name) \(.state) \(.update)"] | join(", ")'; }
    use_ansible a b c "d ansible_ssh_executable=/bin/false ansible_pipelining=false" "e ansible_python_interpreter=/nothing"
    make_nodes a b c
    (cd nodes/b && nvbuild-release install "$BATS_FILE_TMPDIR"/901.1/*.tar.zst --root root && node refresh)
    (cd nodes/c && rm -r "root/sys/bus/pci/devices/0000:01:00.0" && gpu "$T4" && touch "$DEVICE/broken" && reboot && ! node start)
    start_apiserver
    register
    kubectl get nodes -o json >nodes.json
    same "$(summary nodes.json)" "a ready null, b ready 901.1, c down null"
    kubectl get --raw /api/v1/nodes >raw.json
    same "$(summary raw.json)" "$(summary nodes.json)"
    kubectl patch node a --subresource status -p '{"status": {"conditions": [{"type": "AcceleratedHardwareReady", "status": "False"}]}}'
    same "$(summary <(kubectl get node a -o json))" "a unhealthy null"
    for options in "--tree tree" -o -v; do
        # shellcheck disable=SC2086 # its words
        ANSIBLE_FORCE_COLOR=true ansible gpu -a "nvbuild-node status --json" $options </dev/null 2>&1 | cat >printed
        same "$(summary printed)" "$(summary nodes.json), d unknown null, e unknown null"
    done
    same "$(summary tree)" "$(summary printed)"
}

@test "the Plan's command updates a scratch host, changes nothing the second time, and fails for a driver that does not come up" {
    # As in the Plan's pod: the image's files, and the node's root at /host.
    step() { # VERSION STEP
        bwrap --tmpfs / --ro-bind /usr /usr --ro-bind /etc /etc --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 \
            --symlink usr/sbin /sbin --dev /dev --proc /proc --dir /var/cache --dir /run --bind "$BATS_RUN_TMPDIR" "$BATS_RUN_TMPDIR" --ro-bind "$TOP" "$TOP" \
            --ro-bind "$BATS_FILE_TMPDIR/$1"/*.tar.zst /driver.tar.zst --ro-bind "$TOP/fleet/system-upgrade/upgrade.sh" /upgrade.sh \
            --bind nodes/a/tmp /host/var/tmp --ro-bind nodes/a/boot_id /host/proc/sys/kernel/random/boot_id \
            env NODE=a PATH="$PWD/bin:$PATH" READY_SECONDS=1 SYSTEM_UPGRADE_PLAN_LATEST_HASH="$1" \
            DRIVER_SHA256="$(sha256 "$BATS_FILE_TMPDIR/$1"/*.tar.zst)" sh /upgrade.sh "$2"
    }
    job() { step "$1" prepare && step "$1" finish; }
    content() { find nodes/a/root -type f ! -name calls -exec sha256sum {} + -o -type l -printf '%p %l\n' | sort; }
    make_nodes a
    "$TOP/tests/fixtures/scratch-login.sh" "$NODES/a" true
    # The pod ends with the reboot, and so it cannot succeed.
    expect 1 job 901.1
    same "$(drivers)" 901.1:1
    expect 0 job 901.1
    content >before
    expect 0 job 901.1
    said "0 files written, 0 removed"
    content | diff before -
    same "$(drivers)" 901.1:1
    expect 1 job 902.1
    expect 1 job 902.1
    said "the node is not ready"
    same "$(wc -l <nodes/a/boots)" 2
    (cd nodes/a && node rollback && node start)
    expect 1 job 902.1
    said "has rolled the driver back"
}

@test "an API server takes the Plan and the readiness rule, and the Job and the taint that their controllers would make" {
    local file
    as_json() { python3 -c 'import json, sys, yaml; print(json.dumps(yaml.safe_load(sys.stdin)))' <"$TOP/fleet/$1"; }
    start_apiserver
    kubectl create namespace system-upgrade
    # The controllers' own definitions are not packaged, so these check only the metadata.
    for file in system-upgrade/plan.yaml readiness-rule.yaml; do
        as_json $file | jq '(.apiVersion | split("/")) as [$group, $version] | (.kind | ascii_downcase + "s") as $plural |
            {apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", metadata: {name: "\($plural).\($group)"},
             spec: {group: $group, scope: (if .metadata.namespace then "Namespaced" else "Cluster" end), names: {kind, plural: $plural},
                    versions: [{name: $version, served: true, storage: true,
                                schema: {openAPIV3Schema: {type: "object", "x-kubernetes-preserve-unknown-fields": true}}}]}}' | kubectl apply -f -
        eventually kubectl apply --validate=strict -f "$TOP/fleet/$file"
    done
    as_json system-upgrade/plan.yaml | jq '.spec as $plan | {apiVersion: "batch/v1", kind: "Job", metadata, spec: {
        activeDeadlineSeconds: $plan.jobActiveDeadlineSecs, template: {spec: {restartPolicy: "Never", tolerations: $plan.tolerations,
        nodeSelector: $plan.nodeSelector.matchLabels, initContainers: [$plan.prepare + {name: "prepare"}],
        containers: [$plan.upgrade + {name: "upgrade"}]}}}}' | kubectl create --validate=strict -f -
    as_json readiness-rule.yaml | jq '{apiVersion: "v1", kind: "Node", metadata: {name: "a"}, spec: {taints: [.spec.taint]}}' |
        kubectl create --validate=strict -f -
    same "$(as_json readiness-rule.yaml | jq .spec.conditions[0].type)" "$(jq .conditions[0].type "$TOP/systemd-units/nvbuild/node-ready-condition.json")"
    same "$(grep -oP 'alert: \K.*' "$TOP/fleet/monitoring/alerts.yaml" | grep -cE "$(as_json kured-values.yaml | jq -r .configuration.alertFilterRegexp)")" 4
}
