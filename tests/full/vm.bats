#!/usr/bin/env bats
# nvbuild test with the real driver: each thing that breaks a node must fail it, with its cause.
# shellcheck source=tests/real.bash
source "$BATS_TEST_DIRNAME/../real.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    export BUILD=$WORK/build
    real_build "$BUILD" "${AS_USER[@]}" nvbuild --kernel 6.12 --kernel-flavor cloud --driver "$DRIVER"
}

start_fails_with() {
    contains "$(jq -r '.checks[] | select(.name == "nvidia-start succeeds") | .result + ": " + .detail' <<<"$output")" \
        "fail: " "$@"
    json_is '.checks[] | select(.name == "kubelet waits for the driver") | .result' pass
    json_is '.checks[-1].result' pass
}

@test "a boot with no GPU reaches kubelet" {
    boot 0 "$BUILD"/out/*.tar.zst --gpus 0
    json_is '.checks[] | select(.name == "kubelet starts") | .result' pass
}

@test "an unsigned driver fails the test" {
    "${AS_USER[@]}" nvbuild --kernel 6.12 --kernel-flavor cloud --driver "$DRIVER" --no-sign
    boot 6 out/*.tar.zst
    said "from the cache"
    start_fails_with "Key was rejected by service" "mokutil --import"
}

@test "another kernel fails the test" {
    local other
    other=$(manifest "$BUILD" '.kernels[0].release | sub("-cloud"; "")')
    boot 6 "$BUILD"/out/*.tar.zst --kernel "$other"
    start_fails_with "no modules for the running kernel $other"
}

@test "by the C library's judgment, the emulated processor is x86-64-v2, or v3 where the recipe asks for that" {
    local level
    [ "$(uname -m)" = x86_64 ] || skip "needs an x86_64 host"
    make_small_driver
    mkdir recipes
    echo 'check Level sh -c "ld.so --help | grep -m1 -o \"x86-64-v. (supported\""' >level.sh
    for level in 1 3; do
        sed "s/^    codename: trixie/&\n    x86_64_level: $level/" "$TOP/recipes/os/debian.yaml" >recipes/debian.yaml
        expect 0 "${AS_USER[@]}" nvbuild --kernel 6.12 --kernel-flavor cloud --runfile "$SMALL" --recipes recipes -o "out$level"
        boot 0 "out$level"/*.tar.zst --no-kvm --script level.sh
        json_is '.checks[] | select(.name == "Level").detail' "x86-64-v$((level == 3 ? 3 : 2)) (supported"
    done
}

@test "a VM that does not finish is stopped, and fails the test" {
    boot 6 "$BUILD"/out/*.tar.zst --timeout 3
    contains "$(jq -r '.checks[-1].detail' <<<"$output")" "stopped after 3 s"
    no_output ls "$NVBUILD_CACHE/work"
}
