#!/usr/bin/env bats
# The real driver against a kernel that is built as Talos builds its own.
# shellcheck source=tests/real.bash
source "$BATS_TEST_DIRNAME/../real.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    export TREE=${TALOS_TREE:-$WORK/tree} BUILD=$WORK/build
    [ -d "$TREE" ] || [ -e /usr/src/linux-source-6.12.tar.xz ] || skip "needs linux-source-6.12, which Debian 12 and 13 have"
    [ -d "$TREE" ] || "$TOP/tests/fixtures/make-talos-kernel.sh" "$TREE"
    chmod a+r "$TREE/certs/signing_key.pem"
    mkdir -m 777 "$BUILD"
    "${AS_USER[@]}" env -u NVBUILD_KEY -u NVBUILD_CERT nvbuild --os talos:1.13.0 --kernel-tree "$TREE" \
        --driver "$DRIVER" -o "$BUILD/out"
}

@test "the modules are compiled by Clang, and signed with the tree's key" {
    expect 0 nvbuild verify "$BUILD"/out/*.talos.tar --cert "$TREE/certs/signing_key.x509"
    expect 0 nvbuild inspect "$BUILD"/out/*.talos.tar --json
    json_is '.kernels[0] | [(.compiler | test("clang version 19")), (.linker | test("LLD")), .signature_hash]' \
        '[true,true,"sha512"]'
}

@test "that kernel loads them, and the extension's nvidia-smi runs in a root with no other libc" {
    skopeo --insecure-policy copy -q "oci-archive:$(echo "$BUILD"/out/*.talos.tar)" oci:layout:image
    umoci unpack --rootless --image layout:image bundle
    cd bundle/rootfs/rootfs
    # As in Talos's own root.
    ln -s usr/lib lib
    ln -s usr/lib lib64
    cp /bin/busybox "$TREE/stand-in/stand-in.ko" .
    install "$TOP/tests/fixtures/talos-init.sh" init
    split_module usr/lib/modules/*/extras/nvidia-peermem.ko unsigned
    find . | cpio --quiet -o -H newc -R 0:0 >"$BATS_TEST_TMPDIR/initramfs"
    expect 0 timeout 300 qemu-system-x86_64 -nodefaults -no-reboot -display none -serial stdio -machine q35 \
        -cpu Nehalem -m 2048 -smp 2 -device secondary-vga -device secondary-vga -append "console=ttyS0 panic=-1" \
        -kernel "$TREE/arch/x86/boot/bzImage" -initrd "$BATS_TEST_TMPDIR/initramfs" </dev/null
    grep ^RESULT <<<"$output" | sed 's/^/# /' >&3
    printed "Key was rejected by service" "Talos has not loaded nvidia" "RESULT loaded nvidia-uvm" \
        "RESULT loaded nvidia-modeset" "RESULT start: unhealthy nvidia-smi failed with status 6" "driver $DRIVER, 2 GPUs" \
        'RESULT cdi: "hostPath"' "RESULT nvidia-smi: No devices were found"
}
