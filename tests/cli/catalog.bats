#!/usr/bin/env bats
# A registry as a catalog: list, inspect, diff, pull for a root, and promote.
# shellcheck source=tests/cli/updates.bash
source "$BATS_TEST_DIRNAME/updates.bash"

OLDER=6.12.9+deb13-$ARCH

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    NVBUILD_REBUILD=false
    nvbuild-release --kernel 6.12 --driver "$DRIVER" --format tar,operator -o old
    make_driver 900.20
    "$TOP/tests/fixtures/make-runfile.sh" "$PWD/900.100.run" 900.100 zstd true
    nvbuild-release --kernel 6.12.9 --runfile 900.100.run -o 900.100
    nvbuild-release --kernel 6.12 --runfile 900.20.run --profile full -o full
}

setup() {
    enter "$BATS_TEST_TMPDIR"
    FILES=$BATS_FILE_TMPDIR
    unset REGISTRY_AUTH_FILE DOCKER_CONFIG
    export NVBUILD_PLAIN_HTTP=true
    needs_tool docker-registry
}

# The size of the largest blob that the registry has sent.
largest_download() { sed -n 's|.*"GET /v2/[a-z]*/blobs/.*" 200 \([0-9]*\) .*|\1|p' registry.log | sort -n | tail -n 1; }
blob() { echo "store/docker/registry/v2/blobs/sha256/${1:7:2}/${1:7}/data"; }

@test "list, inspect and diff say of references what they say of files, and download no payload" {
    local tarball image
    start_registry
    tarball=$(nvbuild-release push "$FILES"/900.20/*.tar.zst "$REGISTRY/driver" --sign)
    image=$(nvbuild-release push "$FILES"/old/*.operator.tar "$REGISTRY/driver")
    expect 0 nvbuild list artifacts "$REGISTRY/driver" --json
    json_is '[.artifacts[] | [.format, .driver, .os, .kernels[0], (.tags | length), .digest] | join(" ")] | join(",")' \
        "operator $DRIVER debian:13 $KERNEL 3 ${image#*@},tar 900.20 debian:13 $KERNEL 2 ${tarball#*@}"
    expect 0 nvbuild list artifacts "$REGISTRY/driver" --driver 900.20 --all
    same "${#lines[@]}" 2
    printed tar-900.20- "$KERNEL"
    expect 0 nvbuild list artifacts "$REGISTRY/driver" --kernel 6.1
    said "has no such artifact"
    expect 0 nvbuild inspect "${tarball%@*}" --json
    same "$output" "$(nvbuild inspect "$FILES"/900.20/*.tar.zst --json)"
    expect 0 nvbuild inspect "$image" --json
    same "$output" "$(nvbuild inspect "$FILES"/old/*.operator.tar --json)"
    expect 0 nvbuild diff "$image" "$tarball"
    same "$output" "$(nvbuild diff "$FILES"/old/*.operator.tar "$FILES"/900.20/*.tar.zst)"
    expect 0 nvbuild diff "$tarball" "$FILES"/900.20/*.tar.zst
    same "$output" "No difference."
    [ "$(largest_download)" -lt 100000 ]
    expect 3 nvbuild list artifacts "$REGISTRY/nothing"
    said "has no repository nothing"
    expect 3 nvbuild inspect "$REGISTRY/driver:nothing"
    expect 2 nvbuild list artifacts
    expect 2 nvbuild list os "$REGISTRY/driver"
    # A mistyped name goes to no registry.
    expect 6 nvbuild inspect out/driver:1
    said "No such file"
}

@test "pull --from-root takes the newest build for the root's next kernel, and never guesses between two" {
    start_registry
    nvbuild-release push "$FILES"/old/*.{tar.zst,operator.tar} "$FILES"/{900.20,900.100}/*.tar.zst "$REGISTRY/driver"
    make_root root
    has_kernel "$OLDER"
    expect 0 nvbuild pull "$REGISTRY/driver" --from-root root
    cmp "$output" "$FILES"/900.20/*.tar.zst
    nvbuild install "$output" --root root
    expect 0 nvbuild pull "$REGISTRY/driver" --from-root root --kernel 6.12.9
    cmp "$output" "$FILES"/900.100/*.tar.zst
    expect 0 nvbuild pull "$REGISTRY/driver" --from-root root --driver 900.10
    cmp "$output" "$FILES"/old/*.tar.zst
    expect 3 nvbuild pull "$REGISTRY/driver" --from-root root --cert "$FIXTURES/other.crt"
    said "no build by this signer" "$KERNEL"
    expect 6 nvbuild pull "$REGISTRY/driver" --from-root root --require-evidence
    make_root other debian 12
    expect 3 nvbuild pull "$REGISTRY/driver" --from-root other
    said "debian:12" "nvbuild list artifacts"
    expect 2 nvbuild pull "$REGISTRY/driver:tag" --driver 900
    nvbuild-release push "$FILES"/full/*.tar.zst "$REGISTRY/driver"
    expect 2 nvbuild pull "$REGISTRY/driver" --from-root root
    said "two builds of driver 900.20" -compute- -full-
    expect 0 nvbuild pull "$REGISTRY/driver" --from-root root --profile full
    cmp "$output" "$FILES"/full/*.tar.zst
}

@test "cosign verifies what promote has copied, which needs no key" {
    local file canary
    start_registry
    for file in "$FILES"/old/*.{tar.zst,operator.tar}; do
        canary=$(nvbuild-release push "$file" "$REGISTRY/canary" --sign)
        expect 0 without NVBUILD_KEY nvbuild promote "${canary%@*}" "$REGISTRY/production" --require-evidence
        same "$output" "${canary/canary/production}"
        expect 0 cosign_with "$FIXTURES/test.crt" verify "${canary/canary/production}"
        expect 0 cosign_with "$FIXTURES/test.crt" verify-attestation --type slsaprovenance1 "${canary/canary/production}"
        expect 0 nvbuild pull "${canary/canary/production}" --require-evidence --json
        cmp "$file" "$(jq -r .path <<<"$output")"
    done
    expect 0 nvbuild promote "$canary" "$REGISTRY/production" --json
    json_is '[.pushed[].unchanged] | all' true
    same "$(skopeo list-tags --tls-verify=false "docker://$REGISTRY/production" | jq -c '.Tags | sort')" \
        "$(skopeo list-tags --tls-verify=false "docker://$REGISTRY/canary" | jq -c '.Tags | sort')"
}

@test "promote copies nothing that fails a check, and replaces no evidence with none" {
    local signed plain list
    start_registry
    signed=$(nvbuild-release push "$FILES"/old/*.tar.zst "$REGISTRY/canary" --sign)
    plain=$(nvbuild-release push "$FILES"/900.20/*.tar.zst "$REGISTRY/canary")
    expect 6 nvbuild promote "$signed" "$REGISTRY/production" --cert "$FIXTURES/other.crt"
    expect 6 nvbuild promote "$plain" "$REGISTRY/production" --require-evidence
    expect 3 nvbuild promote "$REGISTRY/canary:nothing" "$REGISTRY/production"
    expect 2 nvbuild promote "$REGISTRY/canary" "$REGISTRY/production"
    [ ! -e store/docker/registry/v2/repositories/production ]
    expect 0 nvbuild promote "$signed" "$REGISTRY/production:stable"
    expect 6 nvbuild promote "$plain" "$REGISTRY/production:stable"
    said "leave it with no signature"
    list=$(skopeo inspect --raw --tls-verify=false "docker://$REGISTRY/canary:sha256-${signed#*@sha256:}")
    flip_byte "$(blob "$(jq -r '.layers[0].digest' "$(blob "$(jq -r '.manifests[2].digest' <<<"$list")")")")" 300
    expect 6 nvbuild promote "$signed" "$REGISTRY/third"
    said "does not hold"
    [ ! -e store/docker/registry/v2/repositories/third ]
}

@test "list gpus shows the names that --gpu takes" {
    expect 0 nvbuild list gpus
    printed "10de:2330" fabric-manager
    expect 0 nvbuild list gpus --json
    json_is '.gpus[] | select(.name == "v100") | [.id, .modules, .last]' '["1db1","proprietary","580"]'
    same "$(jq '.gpus | length' <<<"$output")" "$(grep -c '{id: ' "$TOP/recipes/gpus.yaml")"
}
