#!/usr/bin/env bats
# The accelerated build against NVIDIA's own. The modules must be the same, byte for byte.
# shellcheck source=tests/real.bash
source "$BATS_TEST_DIRNAME/../real.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
}

hashes() { (cd "$1/root" && find . -name '*.ko*' -type f -print0 | sort -z | xargs -0 sha256sum); }

# Builds into ./stock and ./fast.
compare() { # MODULE_COUNT OPTION...
    real_build stock "${AS_USER[@]}" nvbuild --kernel-flavor cloud "${@:2}" --stock-build --log stock.log
    real_build fast "${AS_USER[@]}" nvbuild --kernel-flavor cloud "${@:2}" --log fast.log
    lacks "$(cat stock.log)" nvbuild-cc
    same "$(manifest fast '[.kernels[0].builds[] | [.accelerated, .fell_back]] | unique')" "[[true,null]]"
    paste <(hashes stock | cut -c1-16) <(hashes fast | cut -c1-16) <(hashes fast | cut -c67-) | sed 's/^/# /' >&3
    same "$(hashes fast)" "$(hashes stock)"
    same "$(hashes fast | wc -l)" "$1"
}

both_flavors() { # KERNEL DRIVER
    compare 8 --kernel "$1" --driver "$2" --modules both
    [ "$(grep -c '^nvbuild-cc: precompiled' fast.log)" -gt 200 ]
}

@test "550 on Debian 12: both flavors have the stock build's bytes" {
    both_flavors 6.1 "$DRIVER"
}

@test "550 on Debian 13: both flavors have the stock build's bytes" {
    both_flavors 6.12 "$DRIVER"
}

@test "535 on Debian 12: both flavors have the stock build's bytes" {
    both_flavors 6.1 535.274.02
}

@test "535 on Debian 13: both flavors have the stock build's bytes" {
    both_flavors 6.12 535.274.02
}

@test "the arm64 cross build has the stock build's bytes" {
    compare 4 --kernel 6.1 --driver "$DRIVER" --arch aarch64
    [ "$(grep -c '^nvbuild-cc: precompiled' fast.log)" -gt 100 ]
}

@test "--btf and --debug-symbols put the stock build's BTF and DWARF into the modules" {
    compare 4 --kernel 6.12 --driver "$DRIVER" --btf --debug-symbols
    plain_module fast/root/usr/lib/modules/*/updates/nvidia/nvidia-uvm.ko* >module.ko
    contains "$(objdump -h module.ko)" " .BTF " " .debug_info "
}
