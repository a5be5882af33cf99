#!/usr/bin/env bats
# The real driver in every format, under real systemd-sysext and a real container runtime.
# shellcheck source=tests/real.bash
source "$BATS_TEST_DIRNAME/../real.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    export BUILD=$WORK/build
    real_build "$BUILD" "${AS_USER[@]}" nvbuild --kernel 6.12 --kernel-flavor cloud --driver "$DRIVER" \
        --format tar,sysext,talos,operator,gke --verity
    cp "$TOP/tests/fixtures/vm-verity.sh" "$WORK"
}

@test "one compile gives five artifacts, which skopeo and umoci read, in under 400 MB" {
    local file
    same "$(grep -c '^verify .* symbols ([0-9.]* s)$' "$BUILD/messages")" 5
    check_memory "$BUILD"
    for file in "$BUILD"/out/*.{talos,operator}.tar; do
        skopeo --insecure-policy copy -q "oci-archive:$file" oci:layout:image
        umoci unpack --rootless --image layout:image "bundle-${file: -8}"
    done
    expect 0 nvbuild verify bundle-alos.tar/rootfs
}

@test "signing again gives the same bytes, for each format" {
    local file
    for file in "$BUILD"/out/*.{zst,raw,tar}; do
        "${AS_USER[@]}" nvbuild sign "$file" --digest "$(sha256 "$file")"
    done
    diff out/SHA256SUMS "$BUILD/out/SHA256SUMS"
}

@test "Debian 13 merges a sysext that SoftHSM signed, loads it before kubelet, and reads no flipped byte" {
    openssl req -x509 -newkey rsa:3072 -nodes -subj "/CN=token key" -keyout token.key -out token.crt 2>/dev/null
    make_token token.key
    rm token.key
    "${AS_USER[@]}" nvbuild sign "$BUILD"/out/*.raw --digest "$(sha256 "$BUILD"/out/*.raw)" --key "$TOKEN" \
        --cert token.crt --passphrase-file pin
    boot 0 out/*.raw --cert token.crt --script "$WORK/vm-verity.sh"
    passed "merges the extension at boot" "read through dm-verity" "All that precedes kubelet" "never data"
}

@test "on systemd 257 the extension's units start with nothing on the host" {
    boot 0 "$BUILD"/out/*.raw --bare
    passed "All that precedes kubelet"
}

@test "Debian 12 does not merge Debian 13's extension, says so, and holds kubelet back" {
    boot 6 "$BUILD"/out/*.raw --os debian:12 --kernel 6.1.0
    said "no NVIDIA system extension is merged on debian:12"
    passed "kubelet waits for the driver"
    grep -q "GPUS HAVE NO DRIVER" "$(jq -r .log <<<"$output")"
}

@test "Debian 12 merges its own extension and loads it before kubelet, and Debian 13 does not" {
    "${AS_USER[@]}" nvbuild --kernel 6.1 --kernel-flavor cloud --driver "$DRIVER" --format sysext
    boot 0 out/*.raw
    passed "merges the extension at boot" "All that precedes kubelet"
    boot 6 out/*.raw --os debian:13 --kernel "$(manifest "$BUILD" '.kernels[0].release')"
    said "no NVIDIA system extension is merged on debian:13"
}

@test "the operator image is killed under a job and started again, and never reloads the module" {
    boot 0 "$BUILD"/out/*.operator.tar
    passed "validator's lookups" "adopts the driver" "leaves the driver and the state file" "unloads nothing"
}

@test "the gke tree loads the driver, and a container with the plugin's mounts runs nvidia-smi" {
    boot 0 "$BUILD"/out/*.gke.tar.zst
    passed "GSP firmware in the tree" "device plugin's mounts"
}

@test "a real kube-apiserver admits the manifests, and grants what gpu-feature-discovery needs" {
    start_apiserver
    kubectl apply --validate=strict -f "$BUILD"/out/*.gke-gfd.yaml
    expect 0 kubectl auth can-i --list -n gpu-feature-discovery \
        --as=system:serviceaccount:gpu-feature-discovery:gpu-feature-discovery
    contains "$(grep ^nodefeatures.nfd.k8s-sigs.io <<<"$output")" create update
    lacks "$output" secrets
    kubectl apply --validate=strict -f "$BUILD"/out/*.gke-installer.yaml -f "$TOP/builder/image/runtime-class.yaml"
}
