#!/usr/bin/env bats
# Module sources that Debian 12 packages: old drivers, wrapped as runfiles, and a companion.
# shellcheck source=tests/real.bash
source "$BATS_TEST_DIRNAME/../real.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
}

# Unpacks a package from contrib or non-free into ./NAME.
debian_package() { # NAME
    "$TOP/scripts/debian-unpack.sh" "$PWD/$1" bookworm "$1"
}

# Makes ./VERSION.run with the package's source as FOLDER, and the tiny driver's libraries.
wrap() { # PACKAGE FOLDER COMPRESSOR
    local source
    debian_package "$1"
    source=$(echo "$PWD/$1"/usr/src/*)
    VERSION=${source##*-}
    "$TOP/tests/fixtures/make-runfile.sh" "$PWD/driver.run" "$VERSION" "$3" "
        rm -r kernel kernel-open
        cp -r '$source' $2
        sed -i 's/.legacybranch.: .470.xx., //' supported-gpus/*.json
        for name in gsp gsp_ga10x; do
            cp firmware/gsp_tu10x.bin firmware/\$name.bin
            echo firmware/\$name.bin 0444 FIRMWARE INHERIT_PATH_DEPTH:1 MODULE:gsp >>.manifest
        done"
}

@test "470's source builds for Debian 12, from an xz runfile with no kernel-open" {
    wrap nvidia-tesla-470-kernel-dkms kernel xz
    expect 0 "${AS_USER[@]}" nvbuild --kernel 6.1 --kernel-flavor cloud --runfile driver.run --gpu k80
    said "4 proprietary modules"
    never_said "stock build" " 0 of the files"
    unpack out/*.tar.zst root
    same "$(modinfo -F version root/usr/lib/modules/*/updates/nvidia/nvidia.ko.xz)" "$VERSION"
}

@test "535's source builds for Debian 12, with nvidia-fs as a companion and peermem against OFED's symbols" {
    local modules
    wrap nvidia-open-kernel-dkms kernel-open zstd
    debian_package nvidia-fs-dkms
    printf '0x1234567%d\tib_%s_peer_memory_client\t/ofed/ib_core\tEXPORT_SYMBOL\t\n' 1 register 2 unregister >Module.symvers
    expect 0 "${AS_USER[@]}" nvbuild --kernel 6.1 --kernel-flavor cloud --runfile driver.run \
        --extra-module nvidia-fs-dkms/usr/src/* --symvers Module.symvers
    said "5 open modules"
    unpack out/*.tar.zst root
    modules=$(echo root/usr/lib/modules/*/updates/nvidia)
    same "$(modinfo -F signer "$modules/nvidia-fs.ko.xz")" "test key"
    contains "$(modprobe --dump-modversions "$modules/nvidia-peermem.ko.xz")" $'0x12345671\tib_register_peer_memory_client'
    grep -q "nvidia_fs" root/usr/lib/nvbuild/index
}
