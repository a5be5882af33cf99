#!/usr/bin/env bats
# Whether a driver builds for a kernel is judged from the headers, and the advice leads somewhere.
# No result here depends on today's date: each branch that is advised ends in 2999.
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

setup() {
    enter "$BATS_TEST_TMPDIR"
    cp -r "$FIXTURES/recipes" .
    NVBUILD_RECIPES=$PWD/recipes
    printf '%s\n' "format: nvbuild-drivers" "version: 2" "branches:" "  580: {type: lts, end_of_life: 2999-01}" \
        "  595: {type: production, end_of_life: 2000-01}" "  620: {type: lts, end_of_life: 2999-01, modules: open}" >recipes/branches.yaml
}

diagnosis() { printf '%s\n' "format: nvbuild-diagnoses" "version: ${VERSION:-2}" "diagnoses:" "$@" >recipes/diagnoses.yaml; }
advice() { sed -n 's/^ *Use --driver \(.*\), which NVIDIA supports.*/\1/p' <<<"$stderr"; }

@test "a pair known to fail is refused with only headers downloaded, unless there is a patch" {
    serve
    expect 3 nvbuild --kernel 6.12 --driver 550.54.15
    said follow_pfn
    never_said "To keep driver"
    expect 3 nvbuild --kernel 7.3 --driver 550.163.01
    said EXTRA_CFLAGS "To keep driver 550.163.01, use --kernel $KERNEL, the newest kernel of Debian 13"
    expect 3 build --kernel-flavor rt
    said PREEMPT_RT "Choose another --kernel-flavor"
    never_said "Use --driver"
    same "$(grep -cv -e /dists/ -e /linux-headers- server/requests)" 0
    printf '%s\n' '--- a/x' '+++ b/x' '@@ -1 +1 @@' -a +b >own.patch
    expect 0 nvbuild resolve --kernel 6.12 --driver 550.54.15 --patch own.patch
    said "warning:" follow_pfn
}

@test "the headers decide, and not the kernel's version" {
    local mm=tree/include/linux/mm.h
    make_kernel_tree tree 6.18.4-own
    expect 3 nvbuild resolve --kernel-tree tree --os debian:13 --driver 550.54.15
    said follow_pfn
    printf 'int\n\tfollow_pfn(struct vm_area_struct *vma);\n' >>$mm
    expect 0 nvbuild resolve --kernel-tree tree --os debian:13 --driver 550.54.15
    rm tree/include/linux/of_gpio.h
    expect 3 nvbuild resolve --kernel-tree tree --os debian:13 --driver 595.58.03
    said of_gpio.h
    expect 0 nvbuild resolve --kernel-tree tree --os debian:13 --driver 595.71.05
}

@test "headers are read once, not at all for a driver that nothing is known against, and their version stands in offline" {
    serve
    expect 0 resolve
    no_output requests /linux-headers-
    expect 3 nvbuild resolve --kernel 7.3 --driver 550.163.01 --offline
    said "were not checked" "going by its version" EXTRA_CFLAGS
    expect 0 nvbuild resolve --kernel 6.12 --driver 550.163.01
    never_said "not checked"
    rm "cache/sha256/$(jq -r '.inputs[] | select(.role == "headers").sha256' <<<"$output")"
    expect 3 nvbuild resolve --kernel 6.12 --driver 550.54.15
    same "$(requests /linux-headers- | wc -l)" 1
}

@test "the advice has only supported drivers that fit the whole request, and each of them resolves" {
    local driver
    expect 3 nvbuild resolve --kernel 7.3 --driver 550.163.01
    [[ $(advice) == 580.*" or "620.* ]]
    for driver in $(advice | sed 's/ or / /'); do expect 0 nvbuild resolve --kernel 7.3 --driver "$driver" --require-supported; done
    expect 3 nvbuild resolve --kernel 7.3 --driver 550.163.01 --modules both
    [[ $(advice) =~ ^580[0-9.]+$ ]]
    expect 3 nvbuild resolve --kernel 7.3 --driver 550.163.01 --gpu v100
    [[ $(advice) =~ ^580[0-9.]+$ ]]
    expect 3 nvbuild resolve --kernel 6.12 --driver 470 --gpu k80
    said "No supported driver in the catalog fits"
    # Another diagnosis, about the other kernel of the request, speaks against 580.
    diagnosis "  - {id: own, cause: Our own., refuse: {drivers: '>=580 <581', when: [{kernel_file: .config, matches: CRYPTO_ECDSA=y}]}}"
    expect 3 nvbuild resolve --os debian:13 --kernel 7.3 --kernel 6.12 --driver 550.163.01
    [[ $(advice) =~ ^620[0-9.]+$ ]]
}

@test "a refusal can be for one kind of modules, one of version 1 still holds, and a wrong one is named" {
    diagnosis "  - {id: own, cause: Our own., refuse: {drivers: '>=900', modules: proprietary}}"
    expect 0 resolve
    expect 3 resolve --modules both
    VERSION=1 diagnosis "  - {id: own, cause: Our own., remedy: Ask us., refuse: {drivers: '>=900', kernels: '>=7'}}"
    expect 3 nvbuild resolve --kernel 7.3 --driver 900
    said "Our own." "Ask us." "use --kernel $KERNEL"
    diagnosis "  - {id: own, cause: Our own., refuse: {when: [{driver_file: Kbuild, matches: x}]}}"
    expect 6 resolve
    said "diagnoses.yaml:4" "only a kernel_file"
}

@test "a failed compile shows the error of the probe behind it, and advises a later driver that nothing speaks against" {
    cat >conftest.sh <<'END'
CC=gcc-99 CFLAGS=-nostdinc
for i in harmless vm_fault_t; do
    echo "#include <linux/$i.h>" >conftest$$.c
    $CC $CFLAGS -c conftest$$.c > /dev/null 2>&1
done
echo 'typedef int vm_fault_t; typedef long vm_fault_t;' >>nvidia/main.c
END
    "$TOP/tests/fixtures/make-runfile.sh" "$PWD/595.run" 595.200.01 zstd "cp $PWD/conftest.sh kernel-open; echo sh conftest.sh >kernel-open/before.sh"
    expect 5 nvbuild --kernel 6.12 --runfile 595.run --log log
    said "conflicting types for 'vm_fault_t'" "the probe vm_fault_t failed: conftest" "linux/vm_fault_t.h"
    never_said harmless
    [[ $(advice) =~ ^620[0-9.]+$ ]]
    grep -q "#include <linux/vm_fault_t.h>" log
}
