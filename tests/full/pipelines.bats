#!/usr/bin/env bats
# What ci/, builder/ and images/ ship, under the programs that will read it.
# shellcheck source=tests/real.bash
source "$BATS_TEST_DIRNAME/../real.bash"

# runc, as crun refuses a host with both versions of cgroups.
containers() { podman --runtime runc --root "$PWD/storage" --runroot "$PWD/run" --storage-driver vfs --cgroup-manager cgroupfs --events-backend none "$@"; }

@test "the Containerfile builds on a local base, and the real driver builds in it with no --privileged" {
    needs_root
    "$TOP/tests/fixtures/make-debian.sh" tar base.tar
    containers import -q base.tar localhost/base
    containers build -q --layers=false --pull=never --network host --isolation chroot --build-arg BASE=localhost/base \
        -f "$TOP/builder/Containerfile" -t nvbuild "$TOP" >build.log 2>&1 || { tail -n 20 build.log && false; }
    mkdir work
    expect 0 containers run --rm --pull=never --network host --ulimit nofile=4096:4096 --ulimit nproc=4096:4096 --env NVBUILD_MIRROR -v "$PWD/work:/work" \
        localhost/nvbuild nvbuild --kernel 6.12 --kernel-flavor cloud --driver "$DRIVER"
    grep -o ' in [a-z ]* (' <<<"$stderr" | sed 's/^/# compiled/; s/ ($//' >&3
    expect 0 env -u NVBUILD_CERT nvbuild verify work/out/*.tar.zst
}

@test "a real kube-apiserver admits the Jobs, whose compile cannot reach the key and whose pods boot and push what it built" {
    local key=$NVBUILD_KEY secret
    needs_root
    needs_tool docker-registry
    start_apiserver
    start_registry
    make_small_driver
    printf '%s\n' "format: nvbuild-matrix" "version: 1" "kernels: [6.12]" "kernel-flavors: [cloud]" "drivers: [$PWD/driver/small.run]" >matrix.yaml
    install -D "$SMALL" driver/small.run
    echo "{}" >config.json
    kubectl create serviceaccount default
    kubectl create configmap nvbuild --from-file matrix.yaml --from-file "$TOP/ci/steps.sh" --from-file signing-cert.der="$NVBUILD_CERT"
    kubectl create secret generic nvbuild-key --from-file signing-key.pem="$key"
    kubectl create secret generic nvbuild-push --from-file config.json
    kubectl create secret generic nvbuild-compile --from-file config.json --from-literal cache="$(openssl rand -hex 16)"
    kubectl apply --validate=strict -f "$TOP/ci/kubernetes-job.yaml"
    expect 0 kubectl get job nvbuild-compile nvbuild -o json
    json_is '[.items[].spec.completions, (.items[0].spec.template.spec.containers[0].env[0].value | tonumber)] | unique | length' 1
    json_is '[.items[].spec.suspend]' '[false,true]'

    # The pod as admission leaves it has no token, its account may read no secret, and the host is closed to it.
    jq '{apiVersion: "v1", kind: "Pod", metadata: {name: "compile"}, spec: .items[0].spec.template.spec}' <<<"$output" | kubectl create -f -
    expect 0 kubectl get pod compile -o json
    json_is '[.spec.volumes[] | del(.name) | keys[]]' '["configMap","secret","persistentVolumeClaim"]'
    json_is '[.spec | .. | (.secretName?, .secretKeyRef?.name?, .secretRef?.name?) | values] | unique' '["nvbuild-compile"]'
    json_is '.spec | [.hostPID, .hostNetwork, .hostIPC, .containers[].securityContext.privileged] | any' false
    expect 1 kubectl auth can-i get secret/nvbuild-key --as system:serviceaccount:default:default

    # With os-release and /etc/apt, nvbuild takes this host's mirror.
    pod() { # JOB PROGRAM
        SHOW="$PWD/driver /etc/os-release /etc/apt /etc/ssl /etc/hosts /etc/resolv.conf" python3 "$TOP/tests/tools/run_pod.py" "$1" 3 claims "$2" NVBUILD_REFRESH=false \
            NVBUILD_PLAIN_HTTP=true "REPOSITORY=$REGISTRY/driver" "NVBUILD_MIRROR=$NVBUILD_MIRROR"
    }
    # In nvbuild's place, a program that looks for the key everywhere but in the image. In the other pod it does find it.
    secret=$(sed -n 2p "$key")
    printf '%s\n' '#!/bin/sh' "{ env; find / \\( -path /usr -o -path /lib -o -path /bin -o -path /opt -o -path /proc -o -path /dev \\) -prune -o -type f -exec cat {} +; } |" \
        "grep -aqF '$secret' && echo FOUND >&2; exit 7" | install /dev/stdin seeker
    expect 7 pod nvbuild-compile "$PWD/seeker"
    never_said FOUND
    expect 0 pod nvbuild-compile "$WORK/bin/nvbuild"
    expect 7 pod nvbuild "$PWD/seeker"
    said FOUND
    expect 0 pod nvbuild "$WORK/bin/nvbuild"
    printed "container sign" "container test" "bind every GPU" "container push"
    expect 0 cosign_with "$NVBUILD_CERT" verify "${lines[-1]}"
    run ! grep -rqF -- "$secret" claims

    # A quiet night.
    expect 0 pod nvbuild-compile "$WORK/bin/nvbuild"
    said "in the registry"
    expect 0 pod nvbuild "$WORK/bin/nvbuild"
    same "$(xargs <<<"$output")" "container sign container test container push"
}

@test "vagrant accepts the Vagrantfile, and packer the template's syntax" {
    command -v vagrant || skip "needs vagrant, which Debian 12 and 13 have"
    cp "$TOP/builder/Vagrantfile" .
    VAGRANT_CHECKPOINT_DISABLE=1 expect 0 vagrant validate --ignore-provider
    printed "validated successfully"
    needs_tool packer
    CHECKPOINT_DISABLE=1 expect 0 packer validate -syntax-only "$TOP/images/packer.pkr.hcl"
}
