#!/usr/bin/env bats
# What the first release made, with that release's own program, is still good.
# shellcheck source=tests/cli/updates.bash
source "$BATS_TEST_DIRNAME/../cli/updates.bash"
# shellcheck source=tests/cli/fixtures.bash
source "$BATS_TEST_DIRNAME/../cli/fixtures.bash"

setup_file() {
    make_fixtures
    enter "$BATS_FILE_TMPDIR"
    build_release 0decc05
    source/tests/fixtures/make-mirror.sh "$PWD/old"
    export OLD=$PWD
    released --kernel 6.12 --driver "$DRIVER" --format tar,sysext,operator,gke --set 'options.nvidia=A="1"'
    released --kernel 6.12 --driver "$DRIVER" --format sysext --verity -o verity
    make_kernel_tree tree 6.18.4-talos
    released --kernel-tree tree --driver "$DRIVER" --format talos -o talos
}

released() { with_mirror_of "$OLD" "$OLD/source/build/nvbuild" "$@"; }

@test "its artifacts of every format verify, and can be signed again" {
    local file count=0
    for file in "$OLD"/{out/*.{tar.zst,raw,operator.tar},verity/*.raw,talos/*.talos.tar}; do
        expect 0 nvbuild verify "$file"
        expect 0 nvbuild sign "$file" --digest "$(sha256 "$file")"
        count=$((count + 1))
    done
    same $count 6
}

@test "its lock builds, and what it installed is upgraded and uninstalled" {
    local old
    expect 0 with_mirror_of "$OLD" nvbuild --lock "$OLD"/out/*.lock.json
    cmp "$OLD"/out/*.lock.json out/*.lock.json
    for old in "$OLD"/out/*.????????.tar.zst "$OLD"/out/*.raw "$OLD"/verity/*.raw; do
        rm -rf root
        make_root root
        released install "$old" --root root
        cp -a root untouched
        expect 0 nvbuild uninstall --root untouched
        expect 0 nvbuild install "$old" --root root --json
        json_is "[.from, .to, .kept]" "[\"$DRIVER\",\"$DRIVER\",[]]"
        expect 0 nvbuild install out/*.????????.tar.zst --root root
        expect 0 nvbuild uninstall --root root
        never_said "has changed"
        no_output find root untouched ! -type d \( -name '*nvidia*' -o -name '*nvbuild*' \)
        rm -r untouched
    done
}

@test "the driver that it installed stays beside a new one, at its paths while it runs, and is there for a rollback" {
    local old=("$OLD"/out/*.????????.tar.zst)
    make_bare_node
    released install "${old[0]}" --root root
    # Its agent does not know the setting that the new one needs on a node whose GPUs cannot answer.
    mv root/etc/nvbuild/node.conf .
    root/usr/bin/nvbuild-node start --root root
    mv node.conf root/etc/nvbuild
    holder 77 python
    make_driver 901.1
    expect 0 nvbuild install 901.1/*.tar.zst --root root --force
    uses "$DRIVER"
    reboot
    expect 0 root/usr/bin/nvbuild-node start --root root
    uses 901.1
    expect 0 root/usr/bin/nvbuild-node rollback --root root
    reboot
    expect 0 root/usr/bin/nvbuild-node start --root root
    uses "$DRIVER"
    expect 0 env -u NVBUILD_CERT nvbuild verify --root root
}

@test "bootstrap refuses its artifacts, whose agent has no installer" {
    expect 6 nvbuild bootstrap "$OLD"/out/*.raw --url https://example.org/driver --as ignition
    said "Build it again from its lock"
}
