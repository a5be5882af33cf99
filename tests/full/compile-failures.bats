#!/usr/bin/env bats
# The real driver, where it cannot build.
# shellcheck source=tests/real.bash
source "$BATS_TEST_DIRNAME/../real.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    nvbuild resolve --kernel 6.12 --driver "$DRIVER" --write-lock "$WORK/a.lock"
    nvbuild fetch --lock "$WORK/a.lock"
}

@test "without the fix, the real compile fails on pci_resize_resource and says so" {
    jq '.fixes = []' "$WORK/a.lock" >b.lock
    expect 5 nvbuild --lock b.lock
    never_said "stock build"
    said "too few arguments to function 'pci_resize_resource'" "has a fourth argument"
    [ ! -e out ]
}

@test "a refused pair does fail when a patch lets it through, for the stated cause" {
    local newest
    newest=$(nvbuild list kernels --os debian:13 --kernel-flavor general --json | jq -r '.kernels[-1].version')
    printf '6.15\n%s\n' "$newest" | sort -VC || skip "the mirror has no kernel after 6.14"
    expect 3 nvbuild --kernel "$newest" --driver "$DRIVER"
    printf '%s\n' '--- /dev/null' '+++ b/note' '@@ -0,0 +1 @@' +note >harmless.patch
    expect 5 nvbuild --kernel "$newest" --driver "$DRIVER" --patch harmless.patch --json
    contains "$(jq -r .error.detail <<<"$output")" EXTRA_CFLAGS
}

@test "one flipped byte in the real runfile exits 6" {
    cp "$NVBUILD_CACHE/sha256/$(jq -r '.inputs[0].sha256' "$WORK/a.lock")" real.run
    same "$(nvbuild resolve --kernel 6.12 --runfile real.run | jq '.inputs[0]')" "$(jq '.inputs[0]' "$WORK/a.lock")"
    printf X | dd of=real.run bs=1 seek=100000000 conv=notrunc status=none
    expect 6 nvbuild --kernel 6.12 --runfile real.run
    said "real.run is damaged"
}

@test "an unknown kernel exits 3 and lists the archive's nearest" {
    expect 3 nvbuild --os debian:13 --kernel 6.11 --driver "$DRIVER"
    said "The nearest: 6.12."
}
