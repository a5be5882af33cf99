#!/usr/bin/env bats
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

@test "--from-root builds for each installed kernel, and the result installs there" {
    local cloud=6.12.9+deb13-cloud-$ARCH
    make_root root
    mkdir root/lib/modules/{"$cloud",6.12.1+deb13-leftover}
    touch "root/lib/modules/$cloud/modules.order"
    expect 0 nvbuild --from-root root --driver "$DRIVER"
    same "$(jq -r '[.target.os.version, .kernels[].release] | join(" ")' out/*.lock.json)" "13 $cloud $KERNEL"
    expect 0 nvbuild install out/*.tar.zst --root root
    same "$(modinfo -b root -k "$cloud" -F version nvidia)" "$DRIVER"
    expect 0 nvbuild resolve --from-root root --kernel 6.12.9 --driver "$DRIVER"
    json_is '[.kernels[].release] | join(" ")' "$cloud"
    expect 0 nvbuild fetch --from-root root --lock out/*.lock.json
    rm "root/lib/modules/$cloud/modules.order"
    expect 2 nvbuild fetch --from-root root --lock out/*.lock.json
    said "contradicts the lock"
}

@test "--from-root says what it cannot find, or what contradicts it" {
    expect 6 nvbuild --from-root missing --driver "$DRIVER"
    expect 3 nvbuild --from-root tmp --driver "$DRIVER"
    said "tmp has no os-release"
    make_root root
    expect 2 nvbuild --from-root root --driver "$DRIVER" --os debian:12
    said "root holds debian:13, and --os says debian:12"
    expect 3 nvbuild --from-root root --driver "$DRIVER" --kernel 6.1
    said "It has: $KERNEL"
    rm -r root/usr/lib/modules
    expect 3 nvbuild --from-root root --driver "$DRIVER"
    said "no kernel below /lib/modules"
    make_root other gentoo 2.17
    expect 3 nvbuild --from-root other --driver "$DRIVER"
    said 'no recipe for the OS "gentoo:2.17"'
}
