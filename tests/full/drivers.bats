#!/usr/bin/env bats
# More of NVIDIA's real files, from Debian's archive: each driver builds, and loads in a VM.
# shellcheck source=tests/real.bash
source "$BATS_TEST_DIRNAME/../real.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
}

# Makes ./driver.run from packages of a Debian suite.
assemble() { # VERSION SUITE PACKAGE...
    local donor
    "$TOP/scripts/debian-unpack.sh" "$PWD/packages" "${@:2}"
    "${AS_USER[@]}" nvbuild resolve --kernel 6.1 --kernel-flavor cloud --driver "$DRIVER" --write-lock donor.lock
    "${AS_USER[@]}" nvbuild fetch --lock donor.lock
    donor=$NVBUILD_CACHE/sha256/$(jq -r '.inputs[] | select(.type == "runfile").sha256' donor.lock)
    "$TOP/tests/fixtures/assemble-runfile.sh" "$PWD/driver.run" "$1" packages "$donor"
    rm -r packages
}

builds_and_loads() { # VERSION OPTION...
    expect 0 "${AS_USER[@]}" nvbuild --kernel 6.1 --kernel-flavor cloud "${@:2}"
    said "has ended"
    never_said "new type" "stock build"
    unpack out/*.tar.zst root
    same "$(modinfo -F version root/usr/lib/modules/*/updates/nvidia/nvidia.ko.xz)" "$1"
    same "$(readlink root/usr/lib/*-linux-gnu/libcuda.so.1)" "libcuda.so.$1"
    boot 0 out/*.tar.zst
    jq -r '.checks[] | "#   \(.result) \(.name)"' <<<"$output" >&3
    # Only the open modules bind stand-in GPUs.
    if [[ $* == *proprietary* ]]; then
        passed "The kernel accepts the module"
    else
        passed "The modules load and bind every GPU" "finds libcuda and runs nvidia-smi"
    fi
}

@test "the real 535.274.02 runfile builds and loads" {
    builds_and_loads 535.274.02 --driver 535.274.02
}

@test "550.54.15, put together from Debian's packages, builds and loads its proprietary modules" {
    assemble 550.54.15 sid firmware-nvidia-tesla-550-gsp nvidia-tesla-550-{kernel-dkms,driver,driver-bin,smi,opencl-icd,vdpau-driver} \
        libnvidia-tesla-550-{cuda1,cudadebugger1,ml1,cfg1,nvvm4,ptxjitcompiler1,gpucomp,allocator1,nvcuvid1,encode1,opticalflow1,pkcs11-openssl3}
    builds_and_loads 550.54.15 --runfile driver.run --modules proprietary
}

@test "555.58.02, put together from Debian's packages, builds and loads its open modules" {
    assemble 555.58.02 experimental firmware-nvidia-gsp nvidia-{open-kernel-dkms,driver,driver-bin,smi,cuda-mps,opencl-icd,opencl-common,vdpau-driver} \
        libcuda1 libcudadebugger1 libnvcuvid1 libnvidia-{ml1,cfg1,nvvm4,ptxjitcompiler1,gpucomp,allocator1,encode1,opticalflow1,pkcs11-openssl3}
    builds_and_loads 555.58.02 --runfile driver.run
}
