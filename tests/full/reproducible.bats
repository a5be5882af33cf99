#!/usr/bin/env bats
# One lock of the real driver, built under different conditions.
# shellcheck source=tests/real.bash
source "$BATS_TEST_DIRNAME/../real.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    real_build "$WORK/first" "${AS_USER[@]}" nvbuild --kernel 6.12 --kernel-flavor cloud --driver "$DRIVER" -j 2
}

carry_cache() { # FOLDER
    cp -r "$NVBUILD_CACHE" "$1"
    rm -r "$1/derived"
    chmod -R a+rwX "$1"
}

same_as_first() { # FOLDER
    echo "# $(sha256 "$WORK"/first/out/*.tar.zst) $(sha256 "$1"/out/*.tar.zst)" >&3
    grep -q "used a precompiled header" "$1/messages"
    diff -r "$WORK/first/out" "$1/out"
}

@test "another user, path, clock and -j, offline in an empty network namespace, give the same SHA-256" {
    carry_cache "carried é"
    as_user 61000
    # A time namespace would not move the wall clock; faketime does, for nvbuild itself.
    real_build second "${AS_USER[@]}" unshare --net --map-current-user env TZ=Asia/Tokyo \
        faketime '2031-02-03 04:05:06' nvbuild --lock "$WORK"/first/out/*.lock.json --offline \
        --cache "carried é" -j 5
    same_as_first second
}

@test "root in a container without namespaces gets the same SHA-256 from the plain chroot" {
    needs_root
    carry_cache carried
    real_build third "$TOP/build/like-docker" nvbuild --lock "$WORK"/first/out/*.lock.json --cache carried
    grep -q "in plain chroot" third/messages
    same_as_first third
}
