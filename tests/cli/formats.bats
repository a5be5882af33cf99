#!/usr/bin/env bats
# Every format, from one build: read by nvbuild, and by the tools that their users have.
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

ALL=tar,sysext,talos,operator,gke

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    build --format "$ALL" --profile full --json >result.json 2>messages
}

# Prints the path of a format's artifact, or of the file that another member names.
made() { # FORMAT [MEMBER]
    echo "$BATS_FILE_TMPDIR/$(jq -r --arg f "$1" ".artifacts[] | select(.format == \$f) | ${2:-.path}" \
        "$BATS_FILE_TMPDIR/result.json")"
}

# Unpacks an image with umoci, into ./bundle/rootfs; its layout goes to ./layout.
unpack_image() { # FILE
    mkdir layout
    tar -xf "$1" -C layout
    TAG=$(umoci ls --layout layout)
    umoci unpack --rootless --image "layout:$TAG" bundle
}

@test "one compile writes five formats, and inspect and verify read each" {
    local format
    same "$(grep -c '^compile .* open modules' "$BATS_FILE_TMPDIR/messages")" 1
    (cd "$BATS_FILE_TMPDIR/out" && sha256sum --strict --quiet -c SHA256SUMS)
    for format in ${ALL//,/ }; do
        same "$BATS_FILE_TMPDIR/$(sha256 "$(made "$format")")" "$(made "$format" .sha256)"
        expect 0 nvbuild inspect "$(made "$format")" --json
        json_is .artifact "$format"
        expect 0 nvbuild verify "$(made "$format")" --cert "$FIXTURES/test.crt"
        expect 6 nvbuild verify "$(made "$format")" --cert "$FIXTURES/other.crt"
    done
}

@test "every format and every file beside it is reproducible" {
    as_user 65534
    umask 077
    expect 0 "${AS_USER[@]}" env SOURCE_DATE_EPOCH=5 TZ=Asia/Tokyo \
        nvbuild --lock "$BATS_FILE_TMPDIR"/out/*.lock.json -j1 -o "another place"
    diff "another place/SHA256SUMS" "$BATS_FILE_TMPDIR/out/SHA256SUMS"
}

@test "signing an unsigned build of each format gives the bytes of a signed build" {
    local path hash
    expect 0 nvbuild --lock "$BATS_FILE_TMPDIR"/out/*.lock.json --no-sign -o unsigned --json
    while read -r path hash; do
        nvbuild sign "$path" --digest "sha256:$hash" -o signed
    done < <(jq -r '.artifacts[] | .path + " " + .sha256' <<<"$output")
    diff signed/SHA256SUMS "$BATS_FILE_TMPDIR/out/SHA256SUMS"
}

@test "sign replaces one key by another, and needs the right digest" {
    local file
    file=$(made operator)
    expect 2 nvbuild sign "$file"
    said "--digest"
    expect 6 nvbuild sign "$file" --digest "$(sha256 "$(made tar)")"
    said "Nothing was signed"
    [ ! -e out ]
    expect 0 nvbuild sign "$file" --digest "$(sha256 "$file")" --key "$FIXTURES/other.key" --cert "$FIXTURES/other.crt"
    expect 0 nvbuild verify out/*.operator.tar --cert "$FIXTURES/other.crt"
    unpack_image out/*.operator.tar
    split_module "bundle/rootfs/$MODULES/nvidia.ko.xz" module
    openssl_accepts module.ko module.p7s "$FIXTURES/other.crt"
    same "$(grep -ac 'Module signature appended' module.signed)" 1
}

@test "sign refuses an artifact that does not verify, whatever its digest" {
    unpack "$(made tar)" root
    echo "#" >>root/usr/bin/nvidia-smi
    tar --zstd --owner=0 --group=0 -cf altered.tar.zst -C root usr etc
    expect 6 nvbuild sign altered.tar.zst --digest "$(sha256 altered.tar.zst)"
    said "nvidia-smi: it differs from the manifest"
}

@test "skopeo and umoci read the operator image, which has the Operator's tag and a working root" {
    local root=bundle/rootfs
    expect 0 skopeo inspect --config "oci-archive:$(made operator)"
    json_is '[.architecture, .os, .config.Entrypoint]' "[\"$ARCH\",\"linux\",[\"nvidia-driver\",\"init\"]]"
    unpack_image "$(made operator)"
    same "$TAG" "900-6.12.10_deb13-$ARCH-debian13"
    no_output find "$root" -type l -lname '/*'
    [ -s "$root/$LIBRARIES/libnvidia-ml.so.1" ]
    [ -x "$root/sbin/ldconfig" ]
    [ -x "$root/bin/rm" ]
    [ ! -L "$root/lib" ]
    expect 0 bwrap --unshare-all --ro-bind "$root" / /bin/sh -c "nvidia-driver probe_nvidia_peermem"
    expect 0 nvbuild verify layout
    same "$(yaml <"$(made operator .companions[0])" | jq -c '.[0].driver | [.version, .usePrecompiled]')" "[\"$DRIVER\",true]"
}

@test "glibc's loader finds every library through the image's ld.so.cache" {
    local name names
    unpack_image "$(made talos)"
    names=$(ldconfig -p -C bundle/rootfs/rootfs/etc/ld.so.cache | awk '/=>/ { print $1 }')
    contains "$names" libcuda.so.1 libnvidia-ml.so.1 libc.so.6 libnvidia-egl-gbm.so.1
    install -D /bin/true bundle/rootfs/rootfs/true
    for name in $names; do
        expect 0 bwrap --unshare-all --ro-bind bundle/rootfs/rootfs / \
            "/usr/local/lib/$(basename bundle/rootfs/rootfs/usr/lib/ld-linux-*)" --preload "$name" /true
        never_said "cannot be preloaded"
    done
}

@test "an image whose entrypoint, layer or platform was changed fails verify" {
    unpack_image "$(made operator)"
    cp -r layout changed
    umoci config --image "changed:$TAG" --config.entrypoint /bin/sh
    expect 6 nvbuild verify changed
    said "its entrypoint or environment is not the one that the manifest vouches for"
    sed -i "s/\"$ARCH\"/\"$([ "$ARCH" = amd64 ] && echo arm64 || echo amd64)\"/" layout/index.json
    expect 6 nvbuild verify layout
    said "its platform is not linux/$ARCH"
    flip_byte "$(layers_of layout | tail -n 1)" 5000
    expect 6 nvbuild verify layout
    said "does not match its digest"
}

@test "the gke tree has what the device plugin mounts, and a manifest for gpu-feature-discovery" {
    local tree=root/home/kubernetes/bin/nvidia
    unpack "$(made gke)" root
    same "$(ls root)" home
    [ -x $tree/bin/nvidia-smi ]
    [ -x $tree/bin/nvbuild-node ]
    [ -s $tree/lib64/libnvidia-ml.so.1 ]
    [ -s $tree/vulkan/icd.d/nvidia_icd.json ]
    expect 0 nvbuild verify root
    output=$(yaml <"$(made gke .companions[0])")
    json_is 'map(.kind)' '["Namespace","ResourceQuota","ServiceAccount","Role","RoleBinding","DaemonSet"]'
    json_is '.[1].spec.scopeSelector.matchExpressions[0].values == [.[5].spec.template.spec.priorityClassName]' true
    make_root host
    expect 2 nvbuild install "$(made gke)" --root host
    said "takes a tar, or a sysext"
}

@test "syft reads each SBOM, and finds the driver and what an image brings, and not what only built it" {
    local format
    needs_tool syft
    for format in ${ALL//,/ }; do
        expect 0 env SYFT_CHECK_FOR_APP_UPDATE=false syft convert -q "$(made "$format" .sbom)" -o syft-json
        contains "$(jq -r '.artifacts[].purl' <<<"$output")" "pkg:generic/nvidia-driver@$DRIVER"
        lacks "$(jq -r '.artifacts[].purl' <<<"$output")" linux-headers gcc-99
        contains "$(cat "$(made "$format" .sbom)")" "cpe:2.3:a:nvidia:gpu_display_driver:$DRIVER:" \
            "not shipped: pkg:deb/debian/linux-headers-6.12.10%2Bdeb13-$ARCH@6.12.10-1?arch=$ARCH&distro=debian-13&upstream=linux\""
        same "$(jq -r '.packages[0].checksums[0].checksumValue' "$(made "$format" .sbom)")" "$(sha256 "$(made "$format")")"
    done
    contained() { jq -r '(.relationships[] | select(.relationshipType == "CONTAINS").relatedSpdxElement) as $id |
        .packages[] | select(.SPDXID == $id).name' "$(made "$1" .sbom)" | sort -u | xargs; }
    same "$(contained tar)" "nvbuild-node nvidia-driver"
    same "$(contained operator)" "busybox-static debian libc-bin libc6 nvbuild-node nvidia-driver"
}

# The provider opens a token's library in a way that the sanitizers cannot follow.
@test "a key in a PKCS#11 token signs the same bytes as its file, and the PIN shows nowhere" {
    make_token "$NVBUILD_KEY"
    expect 0 nvbuild-release sign "$(made sysext)" --digest "$(sha256 "$(made sysext)")" --key "$TOKEN" --passphrase-file pin
    cmp out/*.raw "$(made sysext)"
    never_said pin-4821
    printf 'key: "%s"\n' "$TOKEN" >providers/config.yaml
    expect 0 env -u NVBUILD_KEY NVBUILD_PASSPHRASE=pin-4821 nvbuild-release --lock "$BATS_FILE_TMPDIR"/out/*.lock.json \
        --config providers/config.yaml -o built
    diff built/SHA256SUMS "$BATS_FILE_TMPDIR/out/SHA256SUMS"
    run ! grep -r pin-4821 cache built
}

@test "a PIN in the URI, a wrong PIN and a missing provider each get their own error" {
    make_token "$NVBUILD_KEY"
    expect 2 build --key "$TOKEN&pin-value=pin-4821" --json
    said "Drop pin-value"
    lacks "$stderr$output" pin-4821
    expect 6 env NVBUILD_PASSPHRASE=pin-0000 nvbuild-release --kernel 6.12 --driver "$DRIVER" --key "$TOKEN"
    said "the PIN is wrong"
    never_said pin-0000
    expect 6 nvbuild-release --kernel 6.12 --driver "$DRIVER" --key "$TOKEN"
    said "the PIN is missing"
    expect 1 env OPENSSL_MODULES="$PWD" nvbuild-release --kernel 6.12 --driver "$DRIVER" --key "$TOKEN"
    said "Install the package pkcs11-provider"
}
