#!/usr/bin/env bats
# push, against Debian's docker-registry on loopback.
# shellcheck disable=SC2030,SC2031 # each test sets its own variables
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    build --format tar,sysext,talos,operator,oci 2>/dev/null
    openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=registry -addext subjectAltName=IP:127.0.0.1 \
        -keyout tls.key -out ca.crt 2>/dev/null
    htpasswd -Bbn -C4 ci secret-password >users
}

setup() {
    enter "$BATS_TEST_TMPDIR"
    FILES=$BATS_FILE_TMPDIR
    unset REGISTRY_AUTH_FILE XDG_RUNTIME_DIR DOCKER_CONFIG CURL_CA_BUNDLE
    needs_tool docker-registry
    export SSL_CERT_FILE=$FILES/ca.crt
    mkdir -p home/.docker
}

configure() { echo "$1" >home/.docker/config.json; }
log_in() { configure "{\"auths\": {\"https://$REGISTRY/v1/\": {\"auth\": \"$(printf "ci:%s" "${1:-secret-password}" | base64)\"}}}"; }
pull() { skopeo --insecure-policy copy -q --src-creds ci:secret-password "$@"; }
raw() { skopeo inspect --raw --creds ci:secret-password "docker://$1"; }

@test "an image goes up under the Operator's tag, with TLS and a password, and comes back the same" {
    start_registry secure
    log_in
    expect 0 nvbuild push "$FILES"/out/*.operator.tar "$REGISTRY/gpu/driver"
    local name=$REGISTRY/gpu/driver:900-6.12.10_deb13-$ARCH-debian13
    same "$output" "$name@sha256:$(raw "$name" | sha256sum | cut -c1-64)"
    same "${output#*@}" "$(tar -xOf "$FILES"/out/*.operator.tar index.json | jq -r '.manifests[0].digest')"
    pull "docker://$name" oci:pulled:driver
    expect 0 nvbuild verify pulled --cert "$FIXTURES/test.crt"
    expect 0 nvbuild push "$FILES"/out/*.operator.tar "$REGISTRY/gpu/driver:again" --json
    json_is '.pushed[0] | [.uploaded_blobs, .skipped_blobs]' '[0,5]'
    same "$(grep -c '"POST .* 202 ' registry.log)" 5
}

@test "a tarball and a sysext go up as OCI artifacts, and come back byte for byte" {
    local file
    start_registry secure
    log_in
    for file in "$FILES"/out/*.{raw,tar.zst}; do
        expect 0 nvbuild push "$file" "$REGISTRY/files"
        rm -rf pulled
        pull "docker://${output%@*}" dir:pulled
        cmp "$file" "pulled/$(jq -r '.layers[0].digest[7:]' pulled/manifest.json)"
        same "$(jq -r '.layers[0].annotations["org.opencontainers.image.title"]' pulled/manifest.json)" "${file##*/}"
    done
}

@test "missing or wrong credentials, an unknown CA and a damaged artifact each push nothing" {
    start_registry secure
    expect 1 nvbuild push "$FILES"/out/*.raw "$REGISTRY/files"
    said "docker login $REGISTRY"
    log_in secret-mistake
    expect 1 nvbuild push "$FILES"/out/*.raw "$REGISTRY/files" --json
    said "config.json are wrong"
    lacks "$stderr$output" secret "$(printf ci:secret-mistake | base64)"
    configure '{"auths": {"x": secret-password}}'
    expect 6 nvbuild push "$FILES"/out/*.raw "$REGISTRY/files"
    never_said secret
    log_in
    expect 4 env -u SSL_CERT_FILE nvbuild push "$FILES"/out/*.raw "$REGISTRY/files"
    said SSL_CERT_FILE
    expect 6 nvbuild push "$FILES"/out/*.raw "$REGISTRY/files" --cert "$FIXTURES/other.crt"
    expect 2 nvbuild push "$FILES"/out/*.raw "ci:secret-password@$REGISTRY/files"
    never_said secret
    expect 2 nvbuild push "$FILES"/out/*.raw "$REGISTRY/Files"
    expect 2 nvbuild push "$FILES"/out/*.raw
    expect 2 nvbuild push "$FILES"/out/*.{raw,tar.zst} "$REGISTRY/files:one"
    said "cannot share the tag"
    [ ! -e store/docker ]
}

@test "a credential helper's password buys a bearer token, and neither follows a redirect" {
    start_front
    # shellcheck disable=SC2016 # the script expands it
    printf '#!/bin/sh\n[ "$1 $(cat)" = "get %s" ] && echo %s\n' "$REGISTRY" \
        "'{\"Username\": \"ci\", \"Secret\": \"secret-password\"}'" | install -D /dev/stdin bin/docker-credential-test
    configure "{\"credHelpers\": {\"$REGISTRY\": \"test\"}, \"credsStore\": \"absent\"}"
    touch front/busy
    PATH=$PWD/bin:$PATH expect 0 nvbuild push "$FILES"/out/*.talos.tar "$REGISTRY/extension" --plain-http --retries 1
    printed "$REGISTRY/extension:$DRIVER-v1.13.0@sha256:"
    lacks "$stderr$output" secret
    same "$(awk '$1 == "storage" { print $2, $4 }' front/requests | sort -u | xargs)" "HEAD none PUT none"
    same "$(grep Basic front/requests | cut -d' ' -f3 | sort -u)" /token
    expect 1 nvbuild push "$FILES"/out/*.talos.tar "$REGISTRY/extension" --plain-http
    said "docker-credential-test is not installed"
}

@test "an identity token buys a bearer token too" {
    start_front
    configure "{\"auths\": {\"$REGISTRY\": {\"identitytoken\": \"secret-refresh\"}}}"
    expect 0 nvbuild push "$FILES"/out/*.raw "$REGISTRY/files" --plain-http
    grep -q "^front POST /token" front/requests
    configure "{\"auths\": {\"$REGISTRY\": {\"identitytoken\": \"secret-stale\"}}}"
    expect 1 nvbuild push "$FILES"/out/*.raw "$REGISTRY/files" --plain-http
    never_said secret
}

@test "a second architecture joins the first in an index, and another kind replaces both" {
    local other=aarch64 digest
    [ "$MACHINE" != $other ] || other=x86_64
    start_registry secure
    log_in
    # What a build on the other architecture would have pushed.
    expect 0 nvbuild push "$FILES"/out/*.operator.tar "$REGISTRY/driver:one"
    digest=${output#*@}
    pull "docker://$REGISTRY/driver:one" dir:foreign
    sed -i "s/\"nvbuild.arch\": \"$MACHINE\"/\"nvbuild.arch\": \"$other\"/" foreign/manifest.json
    skopeo --insecure-policy copy -q --dest-creds ci:secret-password dir:foreign "docker://$REGISTRY/driver:both"
    expect 0 nvbuild push "$FILES"/out/*.operator.tar "$REGISTRY/driver:both"
    expect 0 nvbuild push "$FILES"/out/*.operator.tar "$REGISTRY/driver:both"
    same "${output#*@sha256:}" "$(raw "$REGISTRY/driver:both" | sha256sum | cut -c1-64)"
    same "$(raw "$REGISTRY/driver:both" | jq -c '[.manifests[].platform.architecture]')" '["amd64","arm64"]'
    pull "docker://$REGISTRY/driver:both" dir:pulled
    same "sha256:$(sha256 pulled/manifest.json)" "$digest"
    expect 0 nvbuild push "$FILES"/out/*.talos.tar "$REGISTRY/driver:both" --json
    json_is '.pushed[0].architectures' "[\"$MACHINE\"]"
}

@test "a limit on a request's size is met with chunks, a slow store is waited for, and each refusal has its advice" {
    local image=("$FILES"/out/*.operator.tar)
    start_front
    log_in
    touch front/slow
    expect 0 nvbuild push "${image[0]}" "$REGISTRY/whole" --plain-http --stall-timeout 1
    lacks "$(cat front/requests)" PATCH
    rm front/slow
    echo 200000 >front/limit
    expect 0 nvbuild push "${image[0]}" "$REGISTRY/chunked:1" --plain-http
    grep -q "^storage PATCH" front/requests
    pull --src-tls-verify=false "docker://$(grep -o 'listening on [0-9.:]*' registry.log | cut -d' ' -f3)/chunked:1" oci:pulled:driver
    expect 0 nvbuild verify pulled --cert "$FIXTURES/test.crt"
    echo 20000 >front/limit
    expect 1 nvbuild push "${image[0]}" "$REGISTRY/tiny" --plain-http
    said "HTTP 413" "limits the size of a request"
    rm front/limit
    touch front/immutable
    expect 1 nvbuild push "$FILES"/out/*.talos.tar "$REGISTRY/chunked:1" --plain-http
    said TAG_INVALID "If its tags are immutable"
}

@test "a patch release gets its own tag, which the Operator's values name, and moves the branch's if the registry lets it" {
    local tail=6.12.10_deb13-$ARCH-debian13 old
    export NVBUILD_PLAIN_HTTP=true
    start_front
    "$TOP/tests/fixtures/make-runfile.sh" "$PWD/patch.run" 900.10.02
    nvbuild --kernel 6.12 --runfile patch.run --format operator
    same "$(yaml <out/*values.yaml | jq -r '.[0].driver.version')" 900.10.02
    old=$(nvbuild push "$FILES"/out/*.operator.tar "$REGISTRY/fixed")
    nvbuild push "$FILES"/out/*.operator.tar "$REGISTRY/driver"
    expect 0 nvbuild push out/*.operator.tar "$REGISTRY/driver" --json
    json_is '[.pushed[] | [(.reference | sub(".*:"; "")), .replaced]]' "[[\"900-$tail\",\"${old#*@}\"],[\"900.10.02-$tail\",null]]"
    said "replaced ${old#*@}"
    expect 0 nvbuild push "$FILES"/out/*.operator.tar "$REGISTRY/driver"
    said "900-$tail names the newer driver 900.10.02, and stays"
    expect 0 nvbuild push "$FILES"/out/*.operator.tar "$REGISTRY/driver" --force
    printed ":900-$tail@${old#*@}"
    expect 0 nvbuild pull "$REGISTRY/driver:$DRIVER-$tail" -o back
    cmp "$FILES"/out/*.operator.tar "$output"
    touch front/immutable
    expect 0 nvbuild push out/*.operator.tar "$REGISTRY/fixed"
    printed ":900.10.02-$tail@"
    said "900-$tail stays at ${old#*@}"
    expect 0 nvbuild push "$FILES"/out/*.operator.tar "$REGISTRY/fixed"
    said "has this build already"
}

@test "a build with an unchanged id moves nothing, and one under the user's own tag takes no other's place" {
    local first
    export NVBUILD_PLAIN_HTTP=true
    start_registry
    first=$(nvbuild push "$FILES"/out/*.tar.zst "$REGISTRY/files")
    jq '.inputs[].locations += [{mirror: "debian", path: "elsewhere"}] | .guest = .kernels[0].buildroot' "$FILES"/out/*.lock.json >moved.json
    expect 0 nvbuild --lock moved.json --json
    json_is .build_id "$(nvbuild inspect --json "$FILES"/out/*.raw | jq -r .build_id)"
    run ! cmp -s out/*.tar.zst "$FILES"/out/*.tar.zst
    expect 0 nvbuild push out/*.tar.zst "$REGISTRY/files" --json
    json_is '.pushed[] | [.digest, .unchanged, .uploaded_blobs]' "[\"${first#*@}\",true,0]"
    expect 0 nvbuild push out/*.tar.zst "$REGISTRY/files" --force --json
    json_is '.pushed[].replaced' "${first#*@}"
    expect 0 nvbuild push out/*.operator.tar "$REGISTRY/files:stable" --json
    json_is '[.pushed[].reference | sub(".*:"; "")]' "[\"stable\",\"$DRIVER-6.12.10_deb13-$ARCH-debian13\"]"
    build --format operator --set labels=no -o trial
    expect 0 nvbuild push trial/*.operator.tar "$REGISTRY/files:trial" --json
    json_is '.pushed | length' 1
    said "names another build, and stays"
}

@test "an unsigned image replaces a signed one only by force, also one whose annotations do not say" {
    local tag=900-6.12.10_deb13-$ARCH-debian13 first
    export NVBUILD_PLAIN_HTTP=true
    start_registry
    build --format operator --no-sign
    first=$(nvbuild push "$FILES"/out/*.operator.tar "$REGISTRY/driver")
    expect 6 without NVBUILD_CERT nvbuild push out/*.operator.tar "$REGISTRY/driver"
    said "has signed modules" --force
    # As the first release pushed it.
    skopeo --insecure-policy copy -q --src-tls-verify=false "docker://$REGISTRY/driver:$tag" dir:old
    jq 'del(.annotations["nvbuild.build", "nvbuild.aspects", "nvbuild.signer"])' old/manifest.json >manifest.json && mv manifest.json old
    skopeo --insecure-policy copy -q --dest-tls-verify=false dir:old "docker://$REGISTRY/old:$tag"
    expect 6 without NVBUILD_CERT nvbuild push out/*.operator.tar "$REGISTRY/old"
    said "does not say who signed it" --force
    same "$(skopeo list-tags --tls-verify=false "docker://$REGISTRY/old" | jq -c .Tags)" "[\"$tag\"]"
    expect 0 without NVBUILD_CERT nvbuild push out/*.operator.tar "$REGISTRY/driver" --force
    said "replaced ${first#*@}"
    nvbuild push "$FILES"/out/*.operator.tar "$REGISTRY/driver" --sign
    build --format operator --set labels=no -o next
    expect 6 nvbuild push next/*.operator.tar "$REGISTRY/driver"
    said "was pushed with --sign"
}

@test "pull gives each format back as it was built, by tag or digest, and writes nothing that fails verify" {
    local file reference
    start_registry secure
    log_in
    for file in "$FILES"/out/*.{tar.zst,raw,operator.tar,talos.tar,oci.tar}; do
        reference=$(nvbuild push "$file" "$REGISTRY/files")
        expect 0 nvbuild pull "${reference%@*}" --cert "$FIXTURES/test.crt"
        same "$output" "out/${file##*/}"
        cmp "$file" "$output"
    done
    (cd out && sha256sum --quiet -c SHA256SUMS)
    expect 0 nvbuild pull "$REGISTRY/files@${reference#*@}" -o pinned --json
    json_is '[.digest, .format, .sha256] | join(" ")' "${reference#*@} oci $(sha256 "$file")"
    expect 6 nvbuild pull "$reference" --cert "$FIXTURES/other.crt" -o refused
    expect 3 nvbuild pull "$reference" --arch "$([ "$ARCH" = amd64 ] && echo arm64 || echo amd64)" -o refused
    expect 3 nvbuild pull "$REGISTRY/files:absent" -o refused
    expect 2 nvbuild pull "$REGISTRY/files" -o refused
    make_container_image foreign foreign:1 /bin/true
    skopeo --insecure-policy copy -q --dest-creds ci:secret-password docker-archive:foreign.tar "docker://$REGISTRY/files:foreign"
    expect 6 nvbuild pull "$REGISTRY/files:foreign" -o refused
    said "not an artifact that nvbuild pushed"
    reference=$(nvbuild push "$FILES"/out/*.raw "$REGISTRY/files")
    flip_byte "$(find store -path "*/$(sha256 "$FILES"/out/*.raw)/data")" 5000
    expect 6 nvbuild pull "$reference" -o refused
    said "sent other content"
    [ ! -e refused ]
}

@test "another signer's build replaces a tag only by force, and each build keeps a tag of its own" {
    local id
    export NVBUILD_PLAIN_HTTP=true
    start_registry
    nvbuild push "$FILES"/out/*.tar.zst "$REGISTRY/files"
    id=$(nvbuild inspect --json "$FILES"/out/*.tar.zst | jq -r '.build_id[:8] + .signer.sha256[:4]')
    export NVBUILD_KEY=$FIXTURES/other.key NVBUILD_CERT=$FIXTURES/other.crt
    build
    expect 6 nvbuild push out/*.tar.zst "$REGISTRY/files"
    said "and this build by another" "No tag has moved"
    expect 0 nvbuild push out/*.tar.zst "$REGISTRY/files" --force
    expect 0 nvbuild pull "$REGISTRY/files:tar-$DRIVER-$id" --cert "$FIXTURES/test.crt" -o back --json
    json_is '[.signer_checked, .changed]' '[true,true]'
    cmp back/*.tar.zst "$FILES"/out/*.tar.zst
}

@test "for another kernel, each image format uploads only the layer of its modules" {
    local format
    export NVBUILD_PLAIN_HTTP=true
    start_registry
    build --format oci,operator -o first
    nvbuild --kernel 6.12.9 --driver "$DRIVER" --format oci,operator -o second
    for format in oci operator; do
        nvbuild push first/*."$format".tar "$REGISTRY/$format"
        expect 0 nvbuild push second/*."$format".tar "$REGISTRY/$format" --json
        json_is '[.pushed[].uploaded_blobs] | add' 3 # with the manifest's layer, and the configuration
    done
}
