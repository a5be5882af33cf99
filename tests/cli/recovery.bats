#!/usr/bin/env bats
# Whatever goes wrong: a right artifact or a clear error, nothing left behind, and a clean next run.
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    build
    export CLEAN=$PWD/out
}

quickly() { NVBUILD_REBUILD=false nvbuild-release --kernel 6.12 --driver "$DRIVER" "$@"; }

# bats test_tags=full
@test "kill -9, Ctrl-C or a full disk in each stage" {
    check_faults 1 9
}

@test "a disk that fills during the compile is no compile failure, even if make goes on" {
    build_altered 1 "echo 'echo cc1: No space left on device' >kernel-open/before.sh"
    said "No space left on device" "move the cache with --cache"
    left_nothing
}

@test "a hidden file of a killed run is swept away, and one that is being written is not" {
    nvbuild cache info
    mkdir out
    echo half | tee {out,cache/derived}/.nvbuild-0123456789abcdef out/.nvbuild-fedcba9876543210
    flock out/.nvbuild-fedcba9876543210 nvbuild --kernel 6.12 --driver "$DRIVER"
    same "$(find . -name '.nvbuild-*')" ./out/.nvbuild-fedcba9876543210
}

@test "eight runs at once on one cache, with prune beside them, all give the clean bytes" {
    local run pids=()
    serve
    (while [ ! -e stop ]; do nvbuild-release cache prune || exit; sleep 0.05; done) 3>&- &
    local pruner=$!
    for run in 1 2 3 4 5 6 7 8; do
        quickly -o "out$((run % 4))" 3>&- &
        pids+=($!)
        sleep "0.$((run % 3))"
    done
    for run in "${pids[@]}"; do wait "$run"; done
    touch stop
    wait "$pruner"
    for run in 0 1 2 3; do diff -r "$CLEAN" "out$run"; done
    left_nothing
}

# bats test_tags=full
@test "whichever files of the cache are damaged, the build gives the clean bytes" {
    local area file
    quickly
    for area in sha256 derived index CACHEDIR.TAG; do
        rm -r out
        while read -r file; do
            [ ! -s "$file" ] || flip_byte "$file" $(($(stat -c %s "$file") / 2))
        done < <(find "cache/$area" -type f)
        expect 0 quickly
        diff -r "$CLEAN" out
    done
    rm -r out
    find cache -type f -exec truncate -s 0 {} +
    expect 0 quickly
    diff -r "$CLEAN" out
}

@test "a damaged list of drivers in the cache is a warning, with the cure" {
    nvbuild cache info
    echo '{"550": ' >cache/index/nvidia-docs_datacenter_tesla_drivers_releases.json
    expect 0 resolve
    said "nvbuild list drivers --refresh"
}

# bats test_tags=full
@test "each bad answer, for an index or a package, is overcome once or is a clear error" {
    local file action
    local -A statuses=([stall]=4 [cut]=4 [loop]=4 [429]=4 [503]=4 [html]=6)
    serve
    export NVBUILD_STALL_TIMEOUT=1 NVBUILD_MIRROR="$NVBUILD_MIRROR debian-snapshot=off"
    for file in trixie/InRelease /sed_; do
        for action in "${!statuses[@]}"; do
            misbehave "$file $action"
            expect "${statuses[$action]}" quickly
            said "$file"
            left_nothing
        done
    done
    misbehave "trixie/InRelease cut 1" "trixie-security/InRelease 429 1" "by-hash html" "/sed_ stall 1" "/make_ 503 1" "gcc-99 cut 1" "gcc-99 ignore-range"
    expect 0 quickly --retries 2
    diff -r "$CLEAN" out
}

@test "an index that changes between two requests is an error that passes" {
    local suite=www/debian/dists/trixie
    serve
    cp "$suite/InRelease" "$suite/InRelease.old"
    xz -dc "$suite/main/binary-$ARCH/Packages.xz" | xz -2 >changed.xz
    mv changed.xz "$suite/main/binary-$ARCH/Packages.xz"
    "$TOP/tests/fixtures/sign-suite.sh" "$FIXTURES/gnupg" archive "$suite" trixie
    misbehave "trixie/InRelease old 1"
    expect 6 quickly
    said "in mid-update"
    left_nothing
    expect 0 quickly
    diff -r "$CLEAN" out
}

@test "a portal's page never becomes the locked hash of a driver" {
    local file=portal/Linux-$MACHINE/900.30/NVIDIA-Linux-$MACHINE-900.30.run
    echo "<html>Please sign in</html>" | install -D /dev/stdin "$file"
    expect 6 nvbuild resolve --kernel 6.12 --driver 900.30 --mirror "nvidia-xfree86=$PWD/portal"
    said "is not an NVIDIA driver runfile"
}
