#!/usr/bin/env bats
# nvbuild diff, and the oci format, whose tree is the tarball's.
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    build --format tar,oci
}

@test "diff shows another driver, kernel, key and setting in a screenful, and all of it as JSON" {
    local old=("$BATS_FILE_TMPDIR"/out/*.tar.zst)
    "$TOP/tests/fixtures/make-runfile.sh" "$PWD/new.run" 901.1.02
    nvbuild --kernel 6.12 --kernel-flavor cloud --runfile new.run --set gpus=8 --key "$FIXTURES/other.key" --cert "$FIXTURES/other.crt"
    expect 0 nvbuild diff "${old[0]}" out/*.tar.zst
    printed "driver      $DRIVER -> 901.1.02" "kernels     $KERNEL -> " "settings    gpus: none -> 8" "CN=test key -> CN=other key" \
        "removed; --json lists them"
    lacks "$output" profile
    [ "${#lines[@]}" -le 24 ]
    expect 0 nvbuild diff "${old[0]}" out/*.tar.zst --json
    json_is '[.same, (.differences[] | select(.topic == "settings"))]' '[false,{"topic":"settings","name":"gpus","a":null,"b":"8"}]'
    printed "$LIBRARIES/libcuda.so.VERSION" modules/KERNEL/updates/nvidia/nvidia.ko.xz
    lacks "$output" nvidia.icd
}

@test "diff takes locks, sees a change that keeps its version, and names a wrong argument" {
    local built=$BATS_FILE_TMPDIR/out
    expect 0 nvbuild diff "$built"/*.lock.json "$built"/*.tar.zst
    same "$output" "No difference."
    { printf '\xef\xbb\xbf' && jq '(.inputs[] | select(.package == "make").sha256) = ("0" * 64)' "$built"/*.lock.json; } >other.json
    expect 0 nvbuild diff "$built"/*.lock.json other.json
    same "${#lines[@]}" 1
    printed "toolchain   make: " "(00000000)"
    expect 6 nvbuild diff other.json absent
    expect 2 nvbuild diff other.json
    expect 2 nvbuild diff other.json other.json other.json
}

@test "the oci image has the tarball's files, as umoci unpacks it" {
    local built=$BATS_FILE_TMPDIR/out
    skopeo --insecure-policy copy -q "oci-archive:$(echo "$built"/*.oci.tar)" oci:layout:image
    umoci unpack --rootless --image layout:image bundle
    unpack "$built"/*.tar.zst root
    expect 0 diff -r --no-dereference -x 'manifest.json*' -x index root bundle/rootfs
    expect 0 nvbuild verify bundle/rootfs --cert "$FIXTURES/test.crt"
    expect 0 nvbuild diff "$built"/*.{tar.zst,oci.tar} --json
    json_is '[.differences[] | .name // .topic]' '["format","usr/lib/nvbuild/index"]'
}

# bats test_tags=full
@test "buildah runs the manual's Containerfile" {
    local program
    needs_root
    command -v buildah || skip "needs buildah"
    in_store() { buildah --root "$PWD/store" --runroot "$PWD/run" --storage-driver vfs "$@"; }
    make_root base
    for program in /bin/sh /sbin/depmod /sbin/ldconfig /bin/systemctl; do
        install -D "$program" "base/usr/bin/${program##*/}"
        { ldd "$program" || true; } | grep -o '/[^ ]*' | while read -r library; do install -D "$library" "base/usr${library#/usr}"; done
    done
    ln -s usr/lib64 base
    printf '%s\n' "FROM scratch" "COPY base /" >Containerfile
    in_store build -q -t registry.example.org/your/node .
    sed -n '/^ARG DRIVER/,/^RUN/p' "$TOP/docs/images.md" >Containerfile
    in_store build -q --isolation chroot --pull=never -o built --build-arg "KERNEL=$KERNEL" \
        --build-arg "DRIVER=$(in_store pull -q "oci-archive:$(echo "$BATS_FILE_TMPDIR"/out/*.oci.tar)")" .
    same "$(modinfo -b built -k "$KERNEL" -F version nvidia)" "$DRIVER"
    contains "$(ldconfig -p -C built/etc/ld.so.cache)" libcuda.so.1
    [ -L built/etc/systemd/system/multi-user.target.wants/nvidia-start.service ]
}
