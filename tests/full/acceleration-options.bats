#!/usr/bin/env bats
# The accelerated build against NVIDIA's own, with the options that change how it compiles.
# shellcheck source=tests/full/acceleration.bash
source "$BATS_TEST_DIRNAME/acceleration.bash"

@test "the arm64 cross build has the stock build's bytes" {
    compare 4 --kernel 6.1 --driver "$DRIVER" --arch aarch64
    [ "$(grep -c '^nvbuild-cc: precompiled' fast.log)" -gt 100 ]
}

@test "--btf and --debug-symbols put the stock build's BTF and DWARF into the modules" {
    compare 4 --kernel 6.12 --driver "$DRIVER" --btf --debug-symbols
    plain_module fast/root/usr/lib/modules/*/updates/nvidia/nvidia-uvm.ko* >module.ko
    contains "$(objdump -h module.ko)" " .BTF " " .debug_info "
}
