#!/usr/bin/env bats
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

setup() {
    enter "$BATS_TEST_TMPDIR"
    unset NVBUILD_REBUILD
    "$TOP/tests/fixtures/make-runfile.sh" "$PWD/901.run" 901.1
    matrix "systems: [debian:12, debian:13]" "kernels: [6.1, 6.12, 6.12.9]" "drivers: [$DRIVER, 901.run]" \
        "exclude: [{os: debian:12, kernel: 6.12}, {os: debian:13, kernel: 6.1}, {kernel: 6.1, driver: 901.run}]"
}

matrix() { printf '%s\n' "format: nvbuild-matrix" "version: 1" "$@" >fleet.yaml; }
results() { json_is '[.targets[].result] | join(" ")' "$1"; }
count() { grep -c -- "$1" <<<"$stderr" || true; }

@test "it resolves everything first, shares buildroots, and then skips what is built" {
    expect 0 nvbuild matrix fleet.yaml --junit results.xml
    printed "debian:13 6.12 901.run $MACHINE" "$KERNEL" built
    same "$(grep -E '^(plan|target) ' <<<"$stderr" | cut -d' ' -f1 | uniq -c | xargs)" "5 plan 5 target"
    same "$(count '^compile .* modules for') $(count 'from the build before')" "5 2"
    same "$(python3 -c 'import sys, xml.etree.ElementTree as x; print(len(x.parse(sys.argv[1]).findall("testcase")))' results.xml)" 5
    (cd out && sha256sum --quiet -c SHA256SUMS)
    # A shared buildroot leaves no trace.
    expect 0 nvbuild --lock out/nvidia-901.1-*"$KERNEL"*.lock.json --rebuild -o alone
    cmp alone/*.tar.zst out/nvidia-901.1-*"$KERNEL"*.tar.zst

    rm -r cache
    flip_byte out/nvidia-901.1-*"$KERNEL"*.tar.zst 100
    expect 0 nvbuild matrix fleet.yaml --json
    results "skipped skipped built skipped skipped"
    json_is '.targets[2] | [.new_kernel, .driver, (.artifacts | length)]' '[false,"901.1",1]'
    expect 0 nvbuild matrix fleet.yaml --shard 1/5 --key "$FIXTURES/other.key" --cert "$FIXTURES/other.crt" --json
    results built
    no_output ls cache/work
}

@test "a dry run needs no key, builds nothing, and tells which targets have a new kernel" {
    matrix "kernels: [6.1, 6.12]" "drivers: [$DRIVER]"
    NVBUILD_MIRROR="$NVBUILD_MIRROR debian-security=off" expect 0 nvbuild matrix fleet.yaml
    expect 0 nvbuild matrix fleet.yaml --dry-run --json --key missing
    json_is '[.targets[] | [.shard, .result, .new_kernel]]' '[["1/2","skipped",false],["2/2","planned",true]]'
    json_is '.targets[1].kernel' "$KERNEL"
    never_said "compile "
}

@test "it goes on past a target that does not resolve and one that does not compile" {
    printf '%s\n' "--- a/nothing" "+++ b/nothing" "@@ -1 +1 @@" "-a" "+b" >bad.patch
    matrix "systems: [{os: debian:13, kernels: [6.12.77, 6.12.9], build: {patch: bad.patch}}, debian:13]" "kernels: 6.12" \
        "drivers: $DRIVER" "build: {format: [tar, gke], set: {labels: no}}"
    expect 3 nvbuild matrix fleet.yaml --json --junit results.xml
    results "failed failed built"
    json_is '[.ok, .error.status, .targets[0].error.kind, [.targets[2].artifacts[].format]]' '[false,3,"target",["tar","gke"]]'
    said "2 of 3 targets failed" bad.patch
    same "$(grep -c '<failure' results.xml)" 2
}

@test "three shards build each target once and push it, and a fourth run with an empty cache compiles nothing" {
    local shard
    needs_tool docker-registry
    start_registry
    for shard in 1 2 3; do
        expect 0 nvbuild matrix fleet.yaml --shard $shard/3 --push "$REGISTRY/fleet" --plain-http --cache cache$shard -o out$shard --json
        jq -r '.targets[] | select(.result == "built").pushed[0].reference' <<<"$output" >>pushed
    done
    same "$(wc -l <pushed) $(sort -u pushed | wc -l)" "5 5"
    same "$(skopeo list-tags --tls-verify=false "docker://$REGISTRY/fleet" | jq -r '.Tags[]' | grep compute | sort)" "$(cut -d: -f3 pushed | sort)"
    expect 0 nvbuild matrix fleet.yaml --push "$REGISTRY/fleet" --plain-http --cache empty --json
    results "skipped skipped skipped skipped skipped"
    never_said "compile "
    [ ! -e out ]
    # Another lock under the same tag.
    expect 0 nvbuild matrix fleet.yaml --push "$REGISTRY/fleet" --plain-http --gpu t4 --set require_gpu=no --dry-run --json
    results "planned planned planned planned planned"
}

@test "twins are built once, and two targets never overwrite each other" {
    matrix "systems: [debian:13, {os: debian:13, kernels: 6.12, build: {format: gke}}]" "kernels: [6.12, 6.12.10]" "drivers: $DRIVER"
    expect 2 nvbuild matrix fleet.yaml --dry-run --json
    results "planned skipped failed"
    said "and both would be"
}

@test "more shards than targets leave some with nothing to do" {
    local shard
    for shard in 1 2 3 4 5 6 7; do
        nvbuild matrix fleet.yaml --dry-run --shard $shard/7 --json 2>/dev/null | jq -r '.targets[].shard'
    done >seen
    same "$(xargs <seen)" "1/5 2/5 3/5 4/5 5/5"
}

@test "a faulty matrix is refused, with its file and line" {
    expect 2 nvbuild matrix fleet.yaml --shard 0/3
    said "I from 1 to N"
    expect 2 nvbuild matrix fleet.yaml --push 127.0.0.1:9/fleet:latest
    said "has a tag"
    matrix "kernel: [6.12]" "drivers: [550]"
    expect 6 nvbuild matrix fleet.yaml
    said "fleet.yaml:3" "did you mean kernels"
    matrix "kernels: [6.12]" "drivers: [550]" "exclude: [{kernel: 6.1}]"
    expect 6 nvbuild matrix fleet.yaml
    said "fleet.yaml:5" "excludes no target"
    matrix "kernels: [6.12]" "drivers: [550]" "build: {modules: opne}"
    expect 6 nvbuild matrix fleet.yaml
    said "fleet.yaml:5" "open or proprietary"
    matrix "kernels: [6.12]"
    expect 6 nvbuild matrix fleet.yaml
    said "needs \`drivers\`"
    left_nothing
}

planned() { expect "${2:-0}" nvbuild matrix fleet.yaml --dry-run --json && json_is '[.targets[] | [.shard] + .kernels | join(" ")] | join(", ")' "$1"; }

@test "an entry stands for all of a series, for its last kernels, or for one artifact with several, in each flavor" {
    local tail=+deb13-$ARCH
    matrix "kernels: [6.12.*]" "drivers: $DRIVER" "exclude: [{kernel: 6.12.1}, {kernel: 6.12.3}]"
    planned "1/1:6.12.2$tail 6.12.2$tail, 1/1:6.12.4$tail 6.12.4$tail, 1/1:6.12.9$tail 6.12.9$tail, 1/1:$KERNEL $KERNEL"
    expect 3 nvbuild matrix fleet.yaml --dry-run --shard "1/1:6.12.3$tail"
    said "Plan again"
    matrix "kernels: [{series: 6.12, last: 1}]" "kernel-flavors: [general, cloud]" "drivers: $DRIVER"
    planned "1/2:$KERNEL $KERNEL, 2/2:6.12.9+deb13-cloud-$ARCH 6.12.9+deb13-cloud-$ARCH"
    matrix "kernels: [[6.12.2, {series: 6.12, last: 2}], [6.12.3, 6.12.4], 5.4.*]" "drivers: $DRIVER" "systems: [debian:13]"
    planned "1/3 6.12.2$tail 6.12.9$tail $KERNEL, 2/3 6.12.3$tail 6.12.4$tail, 3/3" 3
    expect 0 nvbuild matrix fleet.yaml --shard 1/3
    same "$(nvbuild inspect --json out/*.tar.zst | jq '.kernels | length')" 3
    expect 2 nvbuild matrix fleet.yaml --shard "1/3:$KERNEL"
    for entry in '"6.*.1"' "{series: 6.12, last: 0}" "{series: 6.12}" "{last: 2}" "[]" "[[6.12]]"; do
        matrix "kernels: [$entry]" "drivers: $DRIVER"
        expect 6 nvbuild matrix fleet.yaml
        said fleet.yaml:3
    done
}

@test "the plan names what is new about each target, in a folder and in a registry" {
    local place
    needs_tool docker-registry
    start_registry
    export NVBUILD_PLAIN_HTTP=true
    why() { expect 0 nvbuild matrix fleet.yaml --dry-run --json "$place" "${@:2}" && json_is '[.targets[].changes | join("+")] | join(" ")' "$1"; }
    for place in --output=out "--push=$REGISTRY/fleet"; do
        matrix "kernels: [6.12.9]" "drivers: [$DRIVER]"
        why kernel+driver
        nvbuild matrix fleet.yaml "$place"
        matrix "kernels: [6.12.9, 6.12.10]" "drivers: [$DRIVER, 901.run]"
        why " driver kernel kernel+driver"
        matrix "kernels: [6.12.9]" "drivers: [$DRIVER]"
        why key --cert "$FIXTURES/other.crt"
        why setting --profile full
        why copy --format tar,gke
        why toolchain --mirror debian-security=off
        why toolchain+key --mirror debian-security=off --cert "$FIXTURES/other.crt"
    done
    why signature --sign
    expect 0 nvbuild matrix fleet.yaml "$place" --sign
    why "" --sign
}

@test "a plan reads each index once, and gives each target the lock that resolve gives it" {
    local kernel
    serve
    matrix "kernels: [6.1, 6.12.9, 6.12, '6.12.*']" "drivers: [$DRIVER, 901.run]" "build: {format: operator}"
    expect 0 nvbuild matrix fleet.yaml --dry-run --json
    json_is '.targets | length >= 8' true
    requests /dists/ >asked
    no_output uniq -d <(sort asked)
    [ "$(requests InRelease | wc -l)" -ge 4 ]
    for kernel in 6.1 6.12.9 6.12; do
        nvbuild-release --kernel $kernel --runfile 901.run --format operator --json | jq -r .build_id
    done | sort >expected
    no_output comm -13 <(jq -r '.targets[].build_id' <<<"$output" | sort -u) expected
}

@test "a plan waits for a dead mirror once" {
    matrix "kernels: [6.1, 6.12.9, 6.12]" "drivers: [$DRIVER, 901.run]"
    expect 4 strace -f -o trace -e trace=connect nvbuild-release matrix fleet.yaml --dry-run --json --retries 1 --mirror "debian=$NOWHERE"
    results "failed failed failed failed failed failed"
    json_is '[.targets[].error.kind] | unique | join(" ")' network
    same "$(grep -c 'htons(9)' trace)" 2
}

@test "a later nvbuild with another unit builds each target again" {
    LC_ALL=C sed 's/These would claim the GPU first/Those would claim the GPU first/' "$FIXTURES/bin/nvbuild-release" | install /dev/stdin later
    matrix "kernels: [6.12.9]" "drivers: [$DRIVER]"
    nvbuild-release matrix fleet.yaml
    cp out/*.tar.zst earlier
    expect 0 ./later matrix fleet.yaml --json
    json_is '.targets[] | [.result, .changes]' '["built",["nvbuild"]]'
    said "another build had the name"
    cmp earlier out/*.tar.zst.????????????
}

@test "two targets never share a metapackage, and a registry does not stand for packages" {
    needs_tool docker-registry
    start_registry
    matrix "systems: [debian:13, {os: debian:13, build: {profile: full}}]" "kernels: [6.12]" "drivers: $DRIVER"
    expect 2 nvbuild matrix fleet.yaml --format deb --dry-run
    said "and both would be nvbuild-nvidia-900-open-general"
    matrix "kernels: [6.12]" "drivers: $DRIVER"
    night() { expect 0 nvbuild matrix fleet.yaml --format tar,deb --push "$REGISTRY/fleet" --plain-http --json "$@"; }
    night
    night
    results skipped
    expect 0 without NVBUILD_CERT nvbuild matrix fleet.yaml --format deb --dry-run --json
    results skipped
    night --set drm=no --dry-run
    json_is '.targets[].changes' '["setting"]'
    rm -r out
    night
    results built
}
