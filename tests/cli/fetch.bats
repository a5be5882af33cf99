#!/usr/bin/env bats
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

setup() {
    enter "$BATS_TEST_TMPDIR"
    resolve --write-lock a.lock 2>/dev/null
    serve
    COMPILER=www/debian/pool/trixie/gcc-99_99.1.0-1_$ARCH.deb
    HALF=$(($(stat -Lc %s "$COMPILER") / 2))
}

fetch() { nvbuild fetch --lock a.lock "$@"; }
has_compiler() { cmp "$COMPILER" "cache/sha256/$(sha256 "$COMPILER")"; }

@test "downloads run in parallel, and a second fetch asks for nothing" {
    misbehave ".deb slow"
    expect 0 fetch --json
    json_is '[.files, .downloaded_files]' '[15,15]'
    grep -q 'active=[4-9]' server/requests
    rm server/requests
    expect 0 fetch --json
    json_is .downloaded_files 0
    [ ! -e server/requests ]
}

@test "Debian's source archive goes first, and NVIDIA's trees stand in for it" {
    expect 0 fetch
    no_match -E '/(tesla|xfree86|snapshot)/' server/requests
    cmp "$RUNFILE" "cache/sha256/$(sha256 "$RUNFILE")"
    nvbuild cache prune
    misbehave "orig.tar.gz 404" "/tesla/ 404"
    install -D "$RUNFILE" "www/xfree86/Linux-$MACHINE/$DRIVER/${RUNFILE##*/}"
    expect 0 fetch
    cmp "$RUNFILE" "cache/sha256/$(sha256 "$RUNFILE")"
}

@test "a package that left the pool comes from the snapshot" {
    misbehave "/debian/pool/trixie/gcc 404"
    expect 3 fetch
    said "no mirror has gcc-99" "HTTP 404"
    install -D "$COMPILER" "www/snapshot/$(jq -r '.inputs[] | select(.package == "gcc-99") | .locations[1].path' a.lock)"
    expect 0 fetch
    has_compiler
}

@test "a download that is cut off resumes where it stopped" {
    misbehave "gcc-99 cut 1"
    expect 0 fetch --retries 1
    contains "$(requests gcc-99)" "range=bytes=$HALF-"
    has_compiler
}

@test "a later run resumes what an earlier one left, and does not trust it" {
    misbehave "gcc-99 cut"
    expect 4 fetch
    [ ! -e "cache/sha256/$(sha256 "$COMPILER")" ]
    printf XXXX | dd of="cache/partial/$(sha256 "$COMPILER")" conv=notrunc status=none
    misbehave
    expect 0 fetch
    same "$(requests /debian/pool/trixie/gcc | cut -d' ' -f3 | xargs)" "range=None range=bytes=$HALF- range=None"
    has_compiler
}

@test "a server that ignores Range still gives the right file" {
    misbehave "gcc-99 cut 1" "gcc-99 ignore-range"
    expect 0 fetch --retries 1
    has_compiler
}

@test "a stalled download times out and resumes" {
    misbehave "gcc-99 stall 1"
    expect 0 fetch --retries 1 --stall-timeout 1
    contains "$(requests gcc-99)" "range=bytes=$HALF-"
    has_compiler
}

@test "server errors are retried with growing waits, and Retry-After is kept" {
    misbehave "gcc-99 503 3" "/grep_ 429 1"
    expect 0 fetch --retries 3
    requests gcc-99 | awk 'NR > 1 && $1 - last < 0.45 * 2 ^ (NR - 2) { exit 1 } { last = $1 } END { if (NR != 4) exit 1 }'
    requests /grep_ | awk 'NR == 2 && $1 - last >= 1.9 { kept = 1 } { last = $1 } END { exit !kept }'
}

@test "a mirror that allows one connection gets one, and a Retry-After may be a date" {
    misbehave "/debian/ one-at-a-time"
    expect 0 fetch --retries 4 --json
    json_is .downloaded_files 15
    said "the mirror debian limits its clients"
    no_output requests /snapshot/
    rm "cache/sha256/$(sha256 "$COMPILER")" server/requests
    misbehave "gcc-99 429-date 1"
    expect 0 fetch --retries 1
    # Without the header it would have been four seconds.
    [[ $stderr =~ waiting\ [123]\ s ]]
    has_compiler
}

@test "a mirror that asks for an hour's wait is left for the next, and is not asked again" {
    misbehave "/debian/pool/ 429-hour"
    expect 4 fetch --retries 4
    said "HTTP 429, and the server asks to be left alone for 60 minutes"
    [ "$(requests /debian/pool/ | wc -l)" -lt 12 ]
}

@test "a recipe's limit on connections is kept from the start" {
    mkdir mine
    sed "s|url: http://ftp.debian.org/debian|url: $URL/debian\n    connections: 1|" "$FIXTURES/recipes/debian.yaml" >mine/debian.yaml
    misbehave "/debian/ one-at-a-time"
    expect 0 fetch --recipes mine --mirror "debian-security=$FIXTURES/www/debian-security"
    never_said "limits its clients"
}

@test "a network failure exits 4, names each address, and hides credentials" {
    misbehave "gcc-99 503"
    expect 4 fetch --retries 1 --json --mirror "debian=http://user:secret@${URL#http://}/debian"
    said "cannot download gcc-99" "$URL/debian/pool" "$URL/snapshot/" "HTTP 503 (2 attempts)"
    lacks "$output$stderr" secret
    json_is .error.kind network
    misbehave "gcc-99 loop"
    expect 4 fetch
    said redirects
    use_mirror "$NOWHERE"
    expect 4 resolve
    said "cannot download $NOWHERE/debian/dists/trixie/InRelease"
}

@test "the proxy variables are honored" {
    use_mirror "$NOWHERE"
    expect 0 env http_proxy="$URL" no_proxy= nvbuild fetch --lock a.lock
    contains "$(requests gcc-99)" "$NOWHERE/debian/pool"
}

@test "a terminal gets a live line with the rate and the time left" {
    misbehave ".deb slow"
    TERM=xterm script -qec "nvbuild fetch --lock a.lock" screen >/dev/null
    grep -Eq $'\r.{0,4}fetch +[0-9]+/15 files, .* of .*, [0-9]+:[0-9]{2} left, .*B/s' screen
}

@test "--offline contacts nothing, and works from a cache that was carried over" {
    expect 4 fetch --offline
    said "is not in the cache" "nvbuild fetch"
    [ ! -e server/requests ]
    fetch
    rm server/requests
    cp -r cache "carried cache é"
    expect 0 resolve --offline --cache "carried cache é"
    same "$output" "$(cat a.lock)"
    expect 0 nvbuild --lock a.lock --offline --cache "carried cache é"
    [ ! -e server/requests ]
}

@test "runs that share a cache download each file once" {
    local pids=() pid
    misbehave ".deb slow"
    for _ in 1 2 3 4; do
        fetch 2>/dev/null 3>&- &
        pids+=($!)
    done
    for pid in "${pids[@]}"; do wait "$pid"; done
    same "$(wc -l <server/requests)" 15
    left_nothing
}

@test "cache info counts, and prune removes what is old or all" {
    fetch
    expect 0 nvbuild cache info --json
    json_is .areas.sha256.bytes "$(cat cache/sha256/* | wc -c)"
    touch -d '10 days ago' "cache/sha256/$(sha256 "$COMPILER")"
    expect 0 nvbuild cache prune --older-than 7 --json
    json_is .removed "{\"files\":1,\"bytes\":$(stat -Lc %s "$COMPILER")}"
    expect 0 nvbuild cache prune
    expect 0 nvbuild cache info --json
    json_is .files 0
}

@test "a folder that is not a cache is never pruned" {
    install -D /dev/null project/work/notes/today
    expect 2 nvbuild cache prune --cache project
    said "is not a cache of nvbuild"
    [ -e project/work/notes/today ]
}
