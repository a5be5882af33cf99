#!/usr/bin/env bats
# Signatures, provenance and SBOMs, as cosign and trivy judge them.
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    build --format tar,operator 2>/dev/null
}

setup() {
    enter "$BATS_TEST_TMPDIR"
    FILES=$BATS_FILE_TMPDIR
    unset NVBUILD_REBUILD REGISTRY_AUTH_FILE DOCKER_CONFIG
    export NVBUILD_PLAIN_HTTP=true
    needs_tool docker-registry
}

resign() { nvbuild sign "$1" --digest "$(sha256 "$1")" "${@:2}" 2>/dev/null; }
predicate() { output=$(jq '.payload | @base64d | fromjson | .predicate' <<<"$output"); }
blob() { echo "store/docker/registry/v2/blobs/sha256/${1:7:2}/${1:7}/data"; }

check_evidence() { # ARTIFACT REFERENCE
    expect 0 cosign_with "$FIXTURES/test.crt" verify "$2"
    printed "${2#*@}"
    expect 0 cosign_with "$FIXTURES/test.crt" verify-attestation --type slsaprovenance1 "$2"
    predicate
    json_is '.buildDefinition | [.externalParameters.driver, .internalParameters.build_id] | join(" ")' \
        "$DRIVER $(nvbuild inspect --json "$1" | jq -r .build_id)"
    json_is '.buildDefinition.resolvedDependencies[] | select(.annotations.role == "driver").digest.sha256' "$(sha256 "$RUNFILE")"
    json_is .runDetails.builder.id https://ci.example.org/nightly
    expect 0 cosign_with "$FIXTURES/test.crt" verify-attestation --type spdxjson "$2"
    predicate
    json_is . "$(jq -c . "$1.spdx.json")"
    run ! cosign_with "$FIXTURES/other.crt" verify "$2"
    run ! cosign_with "$FIXTURES/other.crt" verify-attestation --type slsaprovenance1 "$2"
    expect 0 nvbuild pull "$2" --require-evidence --json
    cmp "$1" "$(jq -r .path <<<"$output")"
    cmp "$1.spdx.json" "$(jq -r .sbom <<<"$output")"
}

@test "cosign verifies the signature, provenance and SBOM, and rejects another key, on a registry with no referrers API" {
    local file
    start_registry
    for file in "$FILES"/out/*.{operator.tar,tar.zst}; do
        expect 0 nvbuild push "$file" "$REGISTRY/driver" --sign --builder-id https://ci.example.org/nightly
        check_evidence "$file" "$output"
    done
    same "$(skopeo list-tags --tls-verify=false "docker://$REGISTRY/driver" | grep -c sha256-)" 2
    : >registry.log
    expect 0 nvbuild push "$file" "$REGISTRY/driver" --sign
    lacks "$(grep -a '"PUT ' registry.log)" /manifests/tar- /manifests/sha256- /blobs/
}

@test "with the referrers API, and tags that cannot move, no tag is needed for them" {
    start_front
    touch front/{referrers,immutable}
    expect 0 nvbuild push "$FILES"/out/*.operator.tar "$REGISTRY/driver" --sign --builder-id https://ci.example.org/nightly
    check_evidence "$FILES"/out/*.operator.tar "$output"
    lacks "$(grep PUT front/requests)" /manifests/sha256-
    touch front/no-listing
    run --separate-stderr nvbuild push "$FILES"/out/*.operator.tar "$REGISTRY/driver" --sign
    [ "$status" -ne 0 ]
    said "to list referrers"
}

@test "a key in a PKCS#11 token signs, and so do ECDSA keys" {
    local curve
    start_registry
    make_token "$FIXTURES/test.key"
    expect 0 nvbuild-release push "$FILES"/out/*.tar.zst "$REGISTRY/token" --sign --key "$TOKEN" --passphrase-file pin
    expect 0 cosign_with "$FIXTURES/test.crt" verify "$output"
    for curve in 256 384; do
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-$curve -nodes -subj /CN=ec -keyout ec.key -out ec.crt 2>/dev/null
        resign "$FILES"/out/*.tar.zst --key ec.key --cert ec.crt
        expect 0 nvbuild push out/*.tar.zst "$REGISTRY/ec$curve" --sign --key ec.key --cert ec.crt
        expect 0 cosign_with ec.crt verify "$output"
    done
    expect 6 without NVBUILD_CERT nvbuild push "$FILES"/out/*.tar.zst "$REGISTRY/x" --sign --key <(cat ec.key ec.crt)
    said "signed by another"
}

@test "pull refuses evidence that is forged, borrowed or partly gone, and can demand that there is some" {
    local one two list bundle
    start_registry
    one=$(nvbuild push "$FILES"/out/*.tar.zst "$REGISTRY/driver")
    expect 0 nvbuild pull "$one" -o plain
    said "has no signature, provenance or SBOM"
    expect 6 nvbuild pull "$one" --require-evidence
    nvbuild push "$FILES"/out/*.tar.zst "$REGISTRY/driver" --sign
    two=$(nvbuild push "$FILES"/out/*.operator.tar "$REGISTRY/driver" --sign)
    list_of() { skopeo inspect --raw --tls-verify=false "docker://$REGISTRY/driver:sha256-${1##*:}"; }
    set_list() { curl -fsS -X PUT -H "Content-Type: application/vnd.oci.image.index.v1+json" --data-binary @- "http://$REGISTRY/v2/driver/manifests/sha256-${one##*:}"; }
    list=$(list_of "$one")
    list_of "$two" | set_list
    expect 6 nvbuild pull "$one"
    said "vouches for other content"
    jq 'del(.manifests[2])' <<<"$list" | set_list
    expect 6 nvbuild pull "$one"
    said "the provenance of" "it is missing"
    set_list <<<"$list"
    bundle=$(jq -r '.layers[0].digest' "$(blob "$(jq -r '.manifests[1].digest' <<<"$list")")")
    flip_byte "$(blob "$bundle")" 900
    expect 6 nvbuild pull "$one"
    said "the SBOM of"
    [ ! -e out ]
}

@test "an index is signed once each of its images is, and never for an image that this key has not signed" {
    local other=aarch64
    [ "$MACHINE" != $other ] || other=x86_64
    start_registry
    nvbuild push "$FILES"/out/*.operator.tar "$REGISTRY/driver:one"
    skopeo --insecure-policy copy -q --src-tls-verify=false "docker://$REGISTRY/driver:one" dir:foreign
    sed -i "s/\"nvbuild.arch\": \"$MACHINE\"/\"nvbuild.arch\": \"$other\"/" foreign/manifest.json
    skopeo --insecure-policy copy -q --dest-tls-verify=false dir:foreign "docker://$REGISTRY/driver:both"
    expect 0 nvbuild push "$FILES"/out/*.operator.tar "$REGISTRY/driver:both" --sign
    said "no signature until its image for $other"
    run ! cosign_with "$FIXTURES/test.crt" verify "$REGISTRY/driver:both"
    needs_tool cosign
    export COSIGN_PASSWORD=x
    cosign import-key-pair --key "$FIXTURES/test.key"
    https_proxy=$NOWHERE no_proxy=127.0.0.1 cosign sign --yes --key import-cosign.key --use-signing-config=false --tlog-upload=false \
        "$REGISTRY/driver@sha256:$(sha256 foreign/manifest.json)"
    # These are the annotations by which nvbuild finds its own signatures.
    local list=http://$REGISTRY/v2/driver/manifests/sha256- type=application/vnd.oci.image.index.v1+json
    list+=$(sha256 foreign/manifest.json)
    curl -fsS -H "Accept: $type" "$list" | jq --arg signer "$(openssl x509 -in "$FIXTURES/test.crt" -outform DER | sha256 /dev/stdin)" '.manifests[0] += {
        artifactType: "application/vnd.dev.sigstore.bundle.v0.3+json",
        annotations: {"dev.sigstore.bundle.predicateType": "https://sigstore.dev/cosign/sign/v1", "nvbuild.signer": $signer}}' >list.json
    curl -fsS -X PUT -H "Content-Type: $type" --data-binary @list.json "$list"
    expect 0 nvbuild push "$FILES"/out/*.operator.tar "$REGISTRY/driver:both" --sign
    never_said "no signature until"
    cosign_with "$FIXTURES/test.crt" verify "$REGISTRY/driver:both"
    same "$(skopeo inspect --raw --tls-verify=false "docker://$REGISTRY/driver:both" | jq '.manifests | length')" 2
}

@test "trivy finds the advisories of what an image contains, by source package, and none for what only built it" {
    scan "$FILES"/out/*.operator.tar.spdx.json glibc=0.9-2 binutils gcc-99 linux busybox-static=1
    same "$output" "libc6 PLANTED-glibc"
    contains "$(cat "$FILES"/out/*.operator.tar.spdx.json)" "pkg:deb/debian/libc6@1?arch=$ARCH&distro=debian-13&upstream=glibc%400.9-1"
    scan "$FILES"/out/*.tar.zst.spdx.json glibc binutils gcc-99 linux
    same "$output" ""
    said 'family="debian" version="13"'
}
