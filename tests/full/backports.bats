#!/usr/bin/env bats
# The newest kernel in Debian's backports, whichever that is today.
# shellcheck source=tests/real.bash
source "$BATS_TEST_DIRNAME/../real.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    make_small_driver
}

@test "the small driver builds for the newest kernel in backports, and comes up in it" {
    local release
    release=$("${AS_USER[@]}" nvbuild list kernels --os debian:13 --kernel-flavor cloud --json |
        jq -er '[.kernels[] | select(.origin | test("backports"))][-1].release')
    echo "# $release" >&3
    expect 0 "${AS_USER[@]}" nvbuild --os debian:13 --kernel "$release" --runfile "$SMALL"
    was_accelerated
    boot 0 out/*.tar.zst
    json_is '[.checks[].result] | unique' '["pass"]'
    passed "Secure Boot is on" "The modules load and bind every GPU"
}

@test "latest is Debian 12's own kernel, although its security suite has a later one" {
    expect 0 "${AS_USER[@]}" nvbuild list kernels --os debian:12 --kernel latest --json
    json_is '[.kernels[].release[:4]]' '["6.1."]'
}
