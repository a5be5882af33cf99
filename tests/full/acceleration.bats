#!/usr/bin/env bats
# The accelerated build against NVIDIA's own, on both Debian releases and both flavors.
# shellcheck source=tests/real.bash
source "$BATS_TEST_DIRNAME/../real.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
}

# Moves the build's root to ./NAME, beside its log.
kept_build() { # NAME OPTION...
    expect 0 "${AS_USER[@]}" nvbuild --kernel-flavor cloud --driver "$DRIVER" --modules both --keep-work --json \
        --log "$1.log" "${@:2}"
    mv "$(jq -r .work <<<"$output")"/root-* "$1"
}

compare() { # KERNEL
    local flavor turn=0
    kept_build stock --kernel "$1" --stock-build
    lacks "$(cat stock.log)" nvbuild-cc
    kept_build fast --kernel "$1"
    for flavor in open proprietary; do
        awk -v turn=$((++turn)) '/^\+ env .* make / { builds++ } builds == turn && /^nvbuild-cc: precompiled/' fast.log >used
        expect 0 python3 "$TOP/tests/tools/compare_builds.py" stock fast $flavor <used
        awk '{ print "# " $0 }' <<<"$output" >&3
    done
}

@test "Debian 12: the same answers, text, interface and references as the stock build" {
    compare 6.1
}

@test "Debian 13: the same answers, text, interface and references as the stock build" {
    compare 6.12
}

@test "--btf and --debug-symbols put BTF and DWARF into the modules" {
    real_build build "${AS_USER[@]}" nvbuild --kernel 6.12 --kernel-flavor cloud --driver "$DRIVER" --btf --debug-symbols
    plain_module build/root/usr/lib/modules/*/updates/nvidia/nvidia-uvm.ko* >module.ko
    contains "$(objdump -h module.ko)" " .BTF " " .debug_info "
}
