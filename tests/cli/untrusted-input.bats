#!/usr/bin/env bats
# Files and text that mean harm. tests/unit/test_archive.c has more archives, and sandbox.bats the compile.
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

# With 500 MB of address space, 20 seconds of CPU and no file over 1.1 GB.
capped() { prlimit --as=500000000 --cpu=20 --fsize=1100000000 nvbuild-release "$@"; }

# Writes a tar of one member, whose header the Python statements fill in.
tar_of() { # STATEMENTS
    python3 -c "import sys, tarfile
m = tarfile.TarInfo('x'); $1
sys.stdout.buffer.write(m.tobuf(tarfile.GNU_FORMAT) + bytes(1024))"
}

@test "a runfile or an artifact with a climbing name, an absolute name or a device is refused" {
    local member
    for member in "m.name = '../../../../escaped'" "m.name = '$PWD/escaped'" "m.type = tarfile.CHRTYPE" \
        "m.type = tarfile.LNKTYPE; m.linkname = '$FIXTURES/test.key'"; do
        tar_of "$member" >bad.tar
        { printf '%s\n' '#!/bin/sh' "MD5=$(printf %032d 0)" skip=5 "label=\"Linux-$MACHINE $DRIVER\"" && zstd <bad.tar; } >bad.run
        expect 6 nvbuild --kernel 6.12 --runfile bad.run
        said "NVIDIA-Linux-$MACHINE-$DRIVER.run"
        expect 6 nvbuild verify bad.tar
        [ ! -e escaped ]
        left_nothing
    done
}

@test "a runfile's link cannot bring a file of the host into the artifact" {
    build_altered 6 "ln -sf $FIXTURES/test.key LICENSE"
    build_altered 6 "ln -sf $FIXTURES/test.key kernel-open/nvidia/key.h"
    build_altered 0 "echo 'libcuda.so.2 0000 CUDA_SYMLINK NATIVE / ../../../etc/shadow MODULE:gpgpu' >>.manifest"
    said "libcuda.so.2 is left out"
    lacks "$(tar --zstd -tvf out/*.tar.zst)" shadow
}

@test "a patch can neither write outside the source, nor read the key, nor plant a link as a module" {
    adding() { printf '%s\n' "--- /dev/null" "+++ $1" "@@ -0,0 +1 @@" "+$2"; }
    adding "b/$(printf '../%.0s' {1..12})$PWD/escaped" text >climb.patch
    run build --patch climb.patch
    [ ! -e escaped ]
    adding b/after.sh "cat $FIXTURES/test.key; ln -sf $FIXTURES/test.key nvidia.ko" >steal.patch
    expect 5 build --patch steal.patch --log log
    contains "$(cat log)" "test.key: No such file"
    lacks "$(cat log)" "PRIVATE KEY"
}

@test "folders nested beyond any limit of descriptors are cleared away" {
    # shellcheck disable=SC2016 # the sandbox's shell expands it
    echo 'p=$(printf "d/%.0s" 1 2 3 4 5 6 7 8 9 10); mkdir -p $p$p$p$p$p$p$p$p$p$p$p$p$p$p$p$p$p$p$p$p$p$p$p$p$p$p$p$p$p$p$p$p$p$p$p$p$p$p$p$p' >deep.sh
    altered_runfile "cp $PWD/deep.sh kernel-open/after.sh"
    expect 0 prlimit --nofile=256 nvbuild --kernel 6.12 --runfile altered.run
    no_output ls cache/work
}

@test "text stays text in the node's files, and a second line is never part of a value" {
    # shellcheck disable=SC2016 # it must stay text
    local text='a="$(touch mark)"; `touch mark` %n \ {b} '\''c'\'''
    cp "$RUNFILE" "$text.run"
    expect 0 nvbuild --kernel 6.12 --runfile "$text.run" --set "options.nvidia=$text" -o "$text" --json
    unpack "$(jq -r '.artifacts[0].path' <<<"$output")" root
    same "$(tail -n 1 root/usr/lib/nvbuild/node.conf)" "options.nvidia=$text"
    same "$(jq -r '.lock.options.settings[]' "root/$MANIFEST")" "$text"
    no_output find . -name mark
    expect 2 resolve --set $'options.nvidia\nrequire_gpu=yes'
    expect 2 resolve --set $'options.nvidia=a\nrequire_gpu=yes'
    expect 3 resolve --gpu $'1eb8\nx'
    expect 3 nvbuild resolve --kernel "6.12; touch mark" --driver "$DRIVER" --json
    json_is .error.kind target
    printf '%s\n' "format: nvbuild-image" "version: 1" "base: image.yaml" 'units: {"a.service\n--root=/": {}}' >image.yaml
    expect 6 nvbuild image image.yaml
    said "expected a unit's name"
}

@test "a recipe's text that would reach make or a shell is refused" {
    local change
    mkdir own
    # shellcheck disable=SC2016 # it must stay text
    for change in 's|build_dir: .*|build_dir: usr/$(shell id)|' 's|source_dir: .*|source_dir: usr/a;id|' \
        's|^id: debian|id: "deb`id`ian"|' 's|codename: trixie|codename: "trixie\\nID=x"|' 's|libraries: .*|libraries: ../lib|'; do
        sed "$change" "$FIXTURES/recipes/debian.yaml" >own/debian.yaml
        expect 6 resolve --recipes own --recipes "$FIXTURES/recipes"
    done
}

@test "archives beyond the limits are refused at once, in little memory" {
    tar_of "m.size = 17 << 30" >large.tar
    expect 6 capped verify large.tar
    said "more than the limit of 17.2 GB"
    python3 -c 'import sys, tarfile
sys.stdout.buffer.write(tarfile.TarInfo("x").tobuf() * 20001)' >many.tar
    expect 6 capped verify many.tar
    said "more than 20000 entries"
    altered_runfile "mkdir -p $(printf 'd/%.0s' {1..130})"
    expect 6 capped --kernel 6.12 --runfile altered.run
    said "nested deeper than 128"
    altered_runfile "yes 'a 0644 DOCUMENTATION' | head -n 20000 >>.manifest"
    expect 6 capped --kernel 6.12 --runfile altered.run
    said "more than 20000 lines"
    left_nothing
}

@test "documents beyond the limits are refused at once, in little memory" {
    refused() { # OPTION PYTHON_EXPRESSION MESSAGE
        python3 -c "print($2)" >document
        expect 6 capped fetch "$1" document
        said document "$3"
    }
    refused --lock "'{\"a\": [' + '0,' * 8000000 + '0]}'" "too many values"
    refused --lock "'{\"a\": ' + '[' * 100 + ']' * 100 + '}'" "nested too deeply"
    refused --lock "' ' * (17 << 20)" "larger than the limit"
    refused --config "'kernel: [' + '0, ' * 5000000 + ']'" "too many values"
    refused --config "'kernel: ' + '[' * 1000000" "nested too deeply"
    resolve >a.lock
    jq '.inputs = [range(10001) | {}]' a.lock >b.lock
    expect 6 capped fetch --lock b.lock
    said "more than 10000 items"
}

@test "a pattern in an artifact is not compiled before the artifact is trusted" {
    build
    unpack out/*.tar.zst root
    jq '.lock.fixes[0].when[0] = {kernel_file: "a", matches: "(((a{255}){255}){255}){255}"}' root/usr/share/nvbuild/manifest.json >altered
    cp altered root/usr/share/nvbuild/manifest.json
    expect 0 capped inspect root
    expect 6 capped verify root
    said "manifest.json: "
}
