#!/usr/bin/env bats
# What a newcomer types, and what they then see.
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

too_wide() { awk 'length > 80' <<<"$1"; }

@test "help, help COMMAND, version and -V are understood, by the agent too" {
    local program word
    for program in nvbuild nvbuild-node; do
        expect 0 $program help
        same "$output" "$($program --help)"
        for word in version -V; do
            expect 0 $program $word
            same "$output" "$($program --version)"
            [[ $output =~ ^$program\ [0-9]+\.[0-9]+\.[0-9]+$ ]]
        done
    done
    expect 0 nvbuild help push
    same "$output" "$(nvbuild push --help)"
    printed "Usage: nvbuild push"
    expect 2 nvbuild help pus
    said push
    expect 2 nvbuild-node
    said "a command is missing" "nvbuild-node --help"
}

@test "every help text fits 80 columns, and has an example whose options the command takes" {
    local command example count=0
    export SHA256=0 ROOT=root
    expect 0 sh -c 'nvbuild help && nvbuild-node help'
    no_output too_wide "$output"
    contains "$(nvbuild-node help)" '$ nvbuild-node '
    for command in $(commands); do
        expect 0 nvbuild help "$command"
        no_output too_wide "$output"
        example=$(sed -n '/^Example:$/,/^$/p' <<<"$output" | sed '1d; s/\\$//; s/^ *\$ //' | paste -sd' ')
        [[ $example == "nvbuild $command"* || $command == build ]]
        expect 6 eval "${example% >*} --config nothing"
        said "cannot read nothing"
        count=$((count + 1))
    done
    [ "$count" -ge 18 ]
}

@test "list takes the singular, names its choices, and pull is a command of its own" {
    expect 0 nvbuild list kernel --os debian:13
    same "$output" "$(nvbuild list kernels --os debian:13)"
    expect 2 nvbuild list kernals
    said "takes os or kernels or drivers" kernels
    never_said "needs an argument"
    expect 2 nvbuild pull
    said "needs an argument: REF" "For example: nvbuild pull"
    never_said push
}

@test "a build names the one thing that is missing" {
    expect 2 nvbuild --kernel 6.12
    said "the driver is missing" --driver
    never_said "kernel is missing"
    expect 2 nvbuild --driver "$DRIVER"
    said "the kernel is missing" --kernel
}

@test "--kernel latest is the newest kernel that is no backport" {
    expect 0 nvbuild resolve --kernel latest --driver "$DRIVER"
    json_is '.kernels[0].release' "$KERNEL"
    expect 0 nvbuild resolve --os debian:12 --kernel latest --driver "$DRIVER"
    json_is '.kernels[0].version | startswith("6.1.")' true
}

@test "a series that Debian never had is looked for in the system that has it" {
    local series
    for series in 6.8 5.15; do
        run --separate-stderr nvbuild resolve --kernel $series --driver "$DRIVER"
        echo "$stderr"
        grep -qE '^os +Ubuntu|several systems have a kernel .*ubuntu' <<<"$stderr"
        never_said "Debian 13"
    done
}

@test "lists have column heads and fit a screen, and --all shows the rest" {
    local list
    for list in os=CODENAME kernels=FLAVOR drivers=SUPPORT; do
        expect 0 nvbuild list "${list%=*}"
        contains "${lines[0]}" "${list#*=}"
        [ "$(wc -l <<<"$output$stderr")" -le 24 ]
        no_output too_wide "$output"
    done
    said "--all shows"
    expect 0 nvbuild list drivers --all
    same "$((${#lines[@]} - 1))" "$(nvbuild list drivers --json | jq '.drivers | length')"
    [ ${#lines[@]} -gt 100 ]
}

@test "the note on older GPUs is left out once --gpu has named the GPUs" {
    expect 0 nvbuild resolve --kernel 6.12 --driver 550.163.01
    said Maxwell
    expect 0 nvbuild resolve --kernel 6.12 --driver 550.163.01 --gpu h100
    never_said Maxwell
}

@test "in a terminal, a progress line is gone before anything else is printed" {
    printf '%s\n' "format: nvbuild-matrix" "version: 1" "kernels: [6.12]" "drivers: [$DRIVER]" >fleet.yaml
    serve
    misbehave "dists slow"
    TERM=xterm expect 0 script -qec "nvbuild matrix fleet.yaml --dry-run" /dev/null
    printed " files, "
    # What stays on the screen is what follows the last erasure of each line.
    output=$(sed -E 's/\r$//; s/.*\r(\x1b\[[02]?K)?//' <<<"$output")
    grep -q '^TARGET  *KERNEL' <<<"$output"
    lacks "$output" B/s
}

@test "a registry without TLS is a usage error that names --plain-http" {
    needs_tool docker-registry
    start_registry
    build
    expect 2 nvbuild push out/*.tar.zst "$REGISTRY/gpu"
    said "does not speak TLS" --plain-http
    expect 2 nvbuild pull "$REGISTRY/gpu:1"
    said --plain-http
    expect 0 nvbuild push out/*.tar.zst "$REGISTRY/gpu" --plain-http
}

@test "a mirror that is off gives status 3 wherever it is needed, is named in the first line, and brings no advice to try again" {
    local off
    resolve --write-lock lock.json
    for off in "resolve --kernel 6.12 --driver $DRIVER --mirror debian=off" "list kernels --mirror debian=off --mirror debian-security=off" \
        "fetch --lock lock.json --mirror debian=off --mirror debian-snapshot=off" \
        "--lock lock.json --mirror debian-security=off --mirror debian-snapshot=off" "list drivers --refresh --mirror nvidia-docs=off" \
        "resolve --kernel 6.6 --driver $DRIVER --mirror debian-snapshot=off" "resolve --kernel 6.1.3 --driver $DRIVER --mirror debian-snapshot=off" \
        "resolve --kernel 6.12.10 --driver $DRIVER --mirror debian-security=off" \
        "resolve --kernel 6.12 --driver $DRIVER --with fabric-manager --mirror nvidia-redist=off"; do
        rm -rf cache
        # shellcheck disable=SC2086 # one word each
        expect 3 nvbuild $off
        contains "$(grep ^error: <<<"$stderr")" "turned off" "$(cut -d= -f1 <<<"${off##* }")"
        never_said "ry again" "NVIDIA publishes no"
    done
    # No snapshot would have a kernel of the future.
    expect 3 nvbuild resolve --kernel 9.9 --driver "$DRIVER" --mirror debian-snapshot=off
    never_said "turned off"
}

# bats test_tags=full
@test "inspect names each file that nvbuild writes, and no command calls one damaged" {
    local file command kinds=
    make_base base.raw 32
    define "base: base.raw" "build: {driver: $DRIVER}"
    nvbuild-release image node.yaml
    NVBUILD_REBUILD=false nvbuild-release --kernel 6.12 --driver "$DRIVER" --format sysext,operator,gke,oci,deb --log out/build.log
    env -u NVBUILD_KEY -u NVBUILD_CERT nvbuild-release keygen -o out
    nvbuild-release bootstrap out/nvidia-*.raw --url https://example.org/driver --as ignition >out/config.ign
    nvbuild-release bootstrap out/nvidia-*.raw --url https://example.org/driver --as cloud-init >out/user-data
    nvbuild-release test out/*.oci.tar --allow-skip --junit out/results.xml
    nvbuild-release install out/nvidia-*"$MACHINE".tar.zst --root root
    cp root/var/lib/nvbuild/installed.json "root/$MANIFEST" node.yaml "$TOP/ci/matrix.yaml" out
    for file in out/*; do
        expect 0 nvbuild inspect "$file" --json
        if [ "$(jq -r .format <<<"$output")" = nvbuild-manifest ]; then
            expect 0 nvbuild-release verify "$file"
            kinds+=" artifact"
            continue
        fi
        kinds+=" $(jq -r .kind <<<"$output")"
        local kind description
        kind=$(jq -r .kind <<<"$output") description=$(jq -r .description <<<"$output")
        for command in "verify $file" "test $file" "sign $file" "install $file --root root" "push $file 127.0.0.1:9/gpu" "diff $file $file" \
            "bootstrap $file --url https://example.org/x --as ignition" "image $file" "matrix $file" "fetch --lock $file"; do
            case $kind:${command%% *} in disk:verify | disk:test | lock:diff | lock:fetch | definition:image | matrix:matrix) continue ;; esac
            # shellcheck disable=SC2086 # one word each
            expect 6 nvbuild-release $command
            said "$file is $description"
            never_said damaged
        done
    done
    same "$(xargs -n1 <<<"$kinds" | sort -u | xargs)" \
        "artifact certificate checksums definition disk install-record junit key lock log manifest matrix sbom settings signature user-data"
    expect 0 nvbuild verify out/node-*.qcow2
    expect 0 nvbuild inspect out/node-*.qcow2
    printed "a disk image" "$DRIVER" "$KERNEL"
    expect 0 nvbuild inspect out/node-*.lock.json
    printed "a lock" "$DRIVER" "$KERNEL"
}
