#!/usr/bin/env bats
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

@test "a series means its newest general kernel, by number, across the suites" {
    expect 0 resolve
    json_is '.kernels[].release' "$KERNEL"
    json_is '.target.os' '{"id":"debian","version":"13","codename":"trixie"}'
    json_is '.options | [.modules, .profile, .formats]' '["open","compute",["tar"]]'
    said "Debian 13" "fits this OS only" "from trixie-security" "gcc-99" "V100"
}

@test "a kernel can be named by version, ABI name, whole release or flavor" {
    local wanted
    for wanted in 6.12.9 v6.12.9 6.12.9+deb13 " 6.12.9+deb13-$ARCH "; do
        expect 0 nvbuild resolve --driver 900 --kernel "$wanted"
        json_is '.kernels[].release' "6.12.9+deb13-$ARCH"
    done
    expect 0 resolve --kernel-flavor cloud
    json_is '.kernels[].release' "6.12.9+deb13-cloud-$ARCH"
    expect 0 nvbuild resolve --driver 900 --kernel "6.12.9+deb13-cloud-$ARCH"
    json_is '.kernels[].flavor' cloud
    expect 0 nvbuild resolve --driver 900 --kernel 6.12.1
    json_is '.kernels[].version' 6.12.1
}

@test "the kernel picks the OS, and --os overrides that" {
    expect 0 nvbuild resolve --driver 900 --kernel 6.1
    json_is '[.target.os.version, .kernels[].release]' "[\"12\",\"6.1.0-5-$ARCH\"]"
    said "going on without bookworm-backports"
    expect 3 nvbuild resolve --driver 900 --kernel 6.1 --os Debian:Trixie
    said "Debian 13 has no general kernel 6.1 "
    expect 2 resolve --kernel 6.1
    said "both Debian 13 and Debian 12"
}

@test "the closure takes security updates, shuns backports, and leaves the kernel image out" {
    expect 0 resolve
    json_is '[.inputs[] | select(.package == "sed" or .package == "make") | .version]' '["1","1+deb13u1"]'
    json_is '.inputs[] | select(.package == "gcc-99") | .role' toolchain
    json_is '.kernels[0].buildroot.inputs | map(select(startswith("linux-")))' \
        "[\"linux-headers-${KERNEL}_6.12.10-1_$ARCH.deb\"]"
    json_is '.kernels[0].image.inputs[]' "linux-image-${KERNEL}_6.12.10-1_$ARCH.deb"
}

@test "the lock has each input's true hash and size, and nothing of this host" {
    serve
    expect 0 resolve --write-lock a.lock
    same "$output" ""
    jq -r '.inputs[] | select(.type == "deb") | "\(.sha256) \(.size) \(.locations[0] | .mirror + "/" + .path)"' \
        a.lock >inputs
    same "$(wc -l <inputs)" 14
    while read -r hash size path; do
        same "$(sha256 "www/$path") $(stat -Lc %s "www/$path")" "$hash $size"
    done <inputs
    lacks "$(cat a.lock)" 127.0.0.1 "$BATS_RUN_TMPDIR"
    same "$(jq -c '[.inputs[0].locations[].mirror]' a.lock)" '["debian","nvidia-tesla","nvidia-xfree86"]'
    same "$(grep -cv /dists/ server/requests)" 0
}

@test "an index that is read in pieces gives the same inputs" {
    local index=www/debian/dists/trixie/main/binary-$ARCH/Packages.xz
    serve
    expect 0 resolve --write-lock small.lock
    # Each package is so long that several pieces end inside one.
    xz -dc "$index" | python3 -c 'import sys
text = sys.stdin.read()
padding = "\nX-Padding: " + "x" * (70_000_000 // text.count("\nSize:"))
print(text.replace("\nSize:", padding + "\nSize:"), end="")' | xz -0 >large.xz
    mv large.xz "$index"
    "$TOP/tests/fixtures/sign-suite.sh" "$FIXTURES/gnupg" archive www/debian/dists/trixie trixie
    expect 0 resolve --write-lock large.lock
    # The snapshot's day follows the index's date, and midnight may have passed.
    inputs() { jq .inputs "$1" | sed -E 's/[0-9]{8}T235959Z/DAY/'; }
    same "$(inputs large.lock)" "$(inputs small.lock)"
}

@test "the order of --kernel flags does not change the lock" {
    resolve --kernel 6.12.1 >a.lock
    nvbuild resolve --driver "$DRIVER" --kernel 6.12.1,6.12.10 --kernel 6.12 >b.lock
    cmp a.lock b.lock
    same "$(jq -c '[.kernels[].version]' a.lock)" '["6.12.1","6.12.10"]'
}

@test "an unknown kernel exits 3 and lists the nearest" {
    expect 3 nvbuild --kernel 6.13 --driver 900 --json
    said "has no general kernel 6.13" "6.12.10+deb13-$ARCH, 7.3.1+deb13-$ARCH"
    json_is '.error | [.status, .kind]' '[3,"target"]'
    left_nothing
}

@test "an unknown driver exits 3 and lists the nearest, with no download" {
    serve
    expect 3 nvbuild --kernel 6.12 --driver 550.5
    said "no driver 550.5 " "550.54.14, 550.54.15"
    [ ! -e server/requests ]
}

@test "an unknown OS or flavor exits 3 and says what there is" {
    expect 3 resolve --os debian:9
    said "debian:12, debian:13"
    expect 3 resolve --kernel-flavor clod
    said "did you mean cloud?"
}

@test "a driver prefix means its newest release, and a branch its newest for data centers" {
    expect 0 nvbuild resolve --kernel 6.1 --driver 550.54 --arch "$ARCH"
    json_is .driver.version 550.54.15
    expect 0 nvbuild resolve --kernel 6.1 --driver R900
    json_is .driver.version 900.10.01
}

@test "a driver with no open modules gets the proprietary ones" {
    expect 0 nvbuild resolve --kernel 6.1 --driver 470
    json_is '[.options.modules, .fixes]' '["proprietary",[]]'
    expect 3 nvbuild resolve --kernel 6.1 --driver 470 --modules both
    said "has no open modules"
}

@test "a setting that contradicts the lock exits 2, and one that agrees is fine" {
    local setting
    resolve >a.lock
    expect 0 nvbuild fetch --lock a.lock --kernel 6.12 --driver 900 --os debian:trixie --modules open
    for setting in kernel=6.1 driver=550 os=debian:12 modules=both profile=full kernel-flavor=cloud; do
        expect 2 nvbuild --lock a.lock "--$setting"
        said "--${setting/=/ } contradicts the lock"
    done
    altered_runfile 'echo other >LICENSE'
    expect 2 nvbuild --lock a.lock --runfile altered.run
}

@test "a faulty lock exits 6 and names the place" {
    refused() {
        jq "$1" a.lock >b.lock
        expect 6 nvbuild fetch --lock b.lock
        said b.lock "$2"
    }
    resolve >a.lock
    refused '.version = 3' "Use a newer nvbuild"
    refused '.inputs[1].sha256 = "../x"' "inputs[1].sha256"
    refused '.inputs[1].locations[0].path = "../../x"' "inputs[1].locations[0].path"
    refused '.options.modulse = "open"' "did you mean modules?"
    refused '.kernels[0].release = "a;b"' "kernels[0].release"
    refused '.kernels[0].build_dir = "a b"' "safe in a path for make"
    refused 'del(.inputs[2])' "no input with a fitting role"
    head -c 200 a.lock >b.lock
    expect 6 nvbuild fetch --lock b.lock
    said "not valid JSON"
}

@test "list shows systems, kernels and drivers" {
    expect 0 nvbuild list os --json
    json_is '[.os[] | select(.id == "debian" or .id == "rocky") | .id + ":" + .version]' \
        '["debian:12","debian:13","rocky:9","rocky:10"]'
    expect 0 nvbuild list kernels --kernel-flavor general --json
    json_is '[.kernels[].version] | join(" ")' "6.1.100 6.12.1 6.12.2 6.12.3 6.12.4 6.12.9 6.12.10 7.3.1"
    expect 0 nvbuild list kernels --os debian:12
    same "$(xargs <<<"$output")" "OS KERNEL VERSION FLAVOR FROM debian:12 6.1.0-5-$ARCH 6.1.100 general bookworm"
    expect 0 nvbuild list drivers --driver 550.54 --arch x86_64 --json
    json_is '.drivers[1].sha256' 2e859ae5f912a9a47aaa9b2d40a94a14f6f486b5d3b67c0ddf8b72c1c9650385
    expect 0 nvbuild list drivers --all
    printed 470.256.02 "900.30 " "no published hash"
}

@test "the host's apt mirror is the default, and its waiver of Valid-Until holds for it alone" {
    grep -qx ID=debian /etc/os-release || skip "needs a Debian host"
    serve
    echo "$URL/debian" >mirror.list
    printf '%s\n' "deb $NOWHERE/linux/debian bookworm stable" \
        "deb mirror+file:$PWD/mirror.list bookworm-updates main" \
        "deb $URL/debian-security bookworm-security main" >sources.list
    printf '%s\n' "Dir::Etc::SourceList \"$PWD/sources.list\";" 'Dir::Etc::SourceParts "/nonexistent";' \
        'Dir::Etc::Parts "/nonexistent";' 'Dir::Etc::Main "/nonexistent";' >apt.conf
    cp -r "$FIXTURES/recipes" recipes
    sed -i -E "s|url: http.*|url: $NOWHERE|" recipes/debian.yaml
    local host=(env APT_CONFIG=apt.conf NVBUILD_RECIPES=recipes NVBUILD_MIRROR= nvbuild list kernels)
    expect 0 "${host[@]}"
    "$TOP/tests/fixtures/sign-suite.sh" "$FIXTURES/gnupg" archive www/debian/dists/trixie trixie \
        "Valid-Until: Sat, 01 Jan 2000 00:00:00 UTC"
    expect 6 "${host[@]}"
    echo 'Acquire::Check-Valid-Until "false";' >>apt.conf
    expect 0 "${host[@]}"
    said "this host's apt accepts that"
    expect 6 "${host[@]}" --mirror "debian=$PWD/www/debian"
}
