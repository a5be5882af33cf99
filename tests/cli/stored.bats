#!/usr/bin/env bats
# Files that each release made, with the tiny driver and a key that was thrown away. tests/full has the releases' own programs.
# shellcheck source=tests/cli/updates.bash
source "$BATS_TEST_DIRNAME/updates.bash"

STORED=$TOP/tests/fixtures/stored

@test "each release's artifacts verify, and its locks open" {
    local file count=0
    unset NVBUILD_CERT
    for file in "$STORED"/0.*/*.{tar.zst,deb,lock.json}; do
        expect 0 nvbuild inspect "$file"
        printed "$DRIVER"
        [[ $file == *.json ]] || expect 0 nvbuild verify "$file"
        count=$((count + 1))
    done
    same $count 6
}

@test "each release's tarball installs and starts, stays beside a new driver, and is there for a rollback" {
    local file
    [ "$ARCH" = amd64 ] || skip "the files are for x86_64"
    make_driver 901.1
    for file in "$STORED"/0.*/*.tar.zst; do
        rm -rf root
        make_bare_node
        expect 0 env -u NVBUILD_CERT nvbuild install "$file" --root root
        expect 0 node start
        configure health=off signer=none
        expect 0 nvbuild install 901.1/*.tar.zst --root root
        uses "$DRIVER"
        reboot
        node start
        uses 901.1
        node rollback
        reboot
        node start
        uses "$DRIVER"
    done
}
