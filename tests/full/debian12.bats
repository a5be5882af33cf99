#!/usr/bin/env bats
# The real driver's proprietary modules for Debian 12, with the full profile.
# shellcheck source=tests/real.bash
source "$BATS_TEST_DIRNAME/../real.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    export BUILD=$WORK/build
    real_build "$BUILD" "${AS_USER[@]}" nvbuild --kernel 6.1 --driver "$DRIVER" --modules proprietary \
        --profile full
    unpack_target "$BUILD"
}

@test "the proprietary modules build for Debian 12 without root" {
    [ "$(stat -c %u "$BUILD"/out/*.tar.zst)" -ne 0 ]
    same "$(manifest "$BUILD" '.lock.target.os.codename')" bookworm
    contains "$(manifest "$BUILD" '.kernels[0].compiler')" gcc-12
    same "$(modinfo -F license "$BUILD"/root/usr/lib/modules/6.1.*/updates/nvidia/nvidia.ko.xz)" NVIDIA
    contains "$(modinfo -F depends "$BUILD"/root/usr/lib/modules/*/updates/nvidia/nvidia-drm.ko.xz)" drm
    expect 0 nvbuild verify "$BUILD"/out/*.tar.zst
}

@test "each signature equals what Debian 12's sign-file makes" {
    check_sign_file "$BUILD"
}

@test "depmod -e finds no unknown symbol on Debian 12" {
    check_depmod "$BUILD"
}

@test "nvbuild's own peak memory stays under 400 MB with the largest payload" {
    check_memory "$BUILD"
}

@test "in a VM, Debian 12's kernel accepts the proprietary module" {
    expect 0 "${AS_USER[@]}" nvbuild test "$BUILD"/out/*.tar.zst
    printed "pass  The kernel accepts the module, which then says: No such device"
}
