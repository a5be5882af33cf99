#!/usr/bin/env bats
# arm64 from x86_64, against Debian's real archive.
# shellcheck source=tests/real.bash
source "$BATS_TEST_DIRNAME/../real.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    [ "$(uname -m)" = x86_64 ] || skip "needs an x86_64 host"
    export BUILD=$WORK/build
    real_build "$BUILD" "${AS_USER[@]}" nvbuild --kernel 6.12 --kernel-flavor cloud --driver "$DRIVER" --arch arm64
}

@test "the real aarch64 driver is cross-compiled, and packed with an aarch64 agent" {
    contains "$(manifest "$BUILD" '.kernels[0].compiler')" aarch64-linux-gnu-gcc-14
    same "$(manifest "$BUILD" '.lock | [.target.arch, .kernels[0].buildroot.arch]')" '["aarch64","x86_64"]'
    lacks "$(cat "$BUILD/messages")" qemu
    contains "$(readelf -h "$BUILD/root/usr/bin/nvbuild-node")" AArch64
    check_memory "$BUILD"
}

@test "the real arm64 kernel accepts the modules, and the driver comes up before kubelet" {
    boot 0 "$BUILD"/out/*.tar.zst
    passed "Secure Boot is on" "The modules load and bind" "All that precedes kubelet" "runs nvidia-smi"
}

@test "without a cross compiler, the target's own runs under qemu-user, and nvbuild says so" {
    mkdir recipes
    sed '/^cross:/,/^$/d' "$TOP/recipes/os/debian.yaml" >recipes/debian.yaml
    RUNFILE_ARCH=aarch64 RUNFILE_CC=aarch64-linux-gnu-gcc \
        "$TOP/tests/fixtures/make-runfile.sh" "$PWD/tiny.run" 900.10.01 zstd "$TOP/tests/fixtures/real-kbuild.sh"
    expect 0 "${AS_USER[@]}" nvbuild --kernel 6.1 --kernel-flavor cloud --runfile tiny.run --arch arm64 --recipes recipes
    said "its own aarch64 compiler runs under qemu-user" "4 open modules"
}
