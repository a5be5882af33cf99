#!/usr/bin/env bats
# --patch. Git and diff write the patches, and the source must become what their author had.
# tests/unit/test_patch.c has the rules for a hunk's place, and more damaged patches.
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

export GIT_CONFIG_NOSYSTEM=1 GIT_{AUTHOR,COMMITTER}_NAME=Author GIT_{AUTHOR,COMMITTER}_EMAIL=author@example.org

# ./author is a repository of the runfile's two trees, with the tag `base`.
setup() {
    enter "$BATS_TEST_TMPDIR"
    mkdir author
    tail -n "+$(sed -n 's/^skip=//p;/^END_OF_STUB/q' "$RUNFILE")" "$RUNFILE" | tar --zstd -x -C author kernel kernel-open
    git init -q author
    commit base
    git -C author tag base
}

commit() { git -C author add -A && git -C author commit -q --cleanup=verbatim -m "$1"; }
mark() { sed -i "${3:-1}a MODULE_INFO(mark, \"$2\");" "author/$1"; } # FILE TEXT [LINE]

# Builds for a kernel that needs no fix, and keeps the patched source.
build_keeping() { # OPTION...
    expect 0 nvbuild --kernel 6.12.1 --driver "$DRIVER" --no-sign --keep-work --json "$@"
    WORK=$(jq -r .work <<<"$output")
}

sources() { (cd "$1" && find . ! -type d ! -name '*.o' ! -name '*.ko' ! -name '*.mod.c' ! -name '*.symvers' -printf '%p %y %m %l\n' | sort); }

source_is() { # FLAVOR FOLDER
    local built=("$WORK"/*/"build-$1")
    diff <(sources "$2") <(sources "${built[0]}")
    diff -r --no-dereference -x '*.o' -x '*.ko' -x '*.mod.c' -x '*.symvers' "$2" "${built[0]}"
}

as_the_author_has_it() {
    source_is open "${1:-author}/kernel-open"
    source_is proprietary "${1:-author}/kernel"
}

@test "each flavor gets its own half of a patch for both trees, once, and the lock replays it" {
    mark kernel/nvidia/nv-pci.c proprietary
    mark kernel-open/nvidia/nv-pci.c open 5
    sed -i 's/^int requested_size;/int requested_size = 2;/' author/kernel{,-open}/nvidia/nv-pci.c
    git -C author diff -U1 >both.patch
    build_keeping --modules both --patch both.patch
    as_the_author_has_it
    unpack out/*-patched.*.tar.zst root
    same "$(modinfo -F mark root/usr/lib/nvbuild/modules/*/{open,proprietary}/nvidia.ko* | xargs)" "open proprietary"
    same "$(jq -c '[.kernels[0].builds[].patches]' "root/$MANIFEST")" '[["both.patch"],["both.patch"]]'
    rm both.patch
    expect 0 nvbuild --lock out/*.lock.json --no-sign -o again
    cmp {out,again}/SHA256SUMS
}

@test "every usual way to name the files leads to the same place, also where a patch only adds one" {
    local count=0 patches=() kind
    # Each way gets a patch that changes a file, and one that only adds a file in a new folder.
    try() { # TREES COMMAND, which has the old source in ./old and the new one in ./new
        local tree
        for kind in change add; do
            count=$((count + 1))
            rm -rf old new
            mkdir old new
            cp -r author/kernel{,-open} old
            for tree in $1; do
                [ $kind = add ] || mark "$tree/nvidia/nv-pci.c" $count
                [ $kind = change ] || echo "/* $count */" | install -D -m 644 /dev/stdin "author/$tree/nvidia/$count/new.h"
            done
            cp -r author/kernel{,-open} new
            git -C author add -A
            bash -c "$2" >$count.patch || true
            patches+=(--patch "$count.patch")
            commit $count
        done
    }
    local both="kernel kernel-open" staged="git -C author diff --cached"
    try "$both" "$staged"
    try "$both" "$staged --no-prefix"
    try "$both" "$staged --relative=kernel/"
    try "$both" "$staged --relative=kernel/ --no-prefix"
    try "$both" "$staged kernel; $staged --src-prefix=a/kernel-module-source/ --dst-prefix=b/kernel-module-source/ kernel-open"
    try "$both" "mv old NVIDIA-Linux-x86_64-$DRIVER.orig; mv new NVIDIA-Linux-x86_64-$DRIVER; diff -ruN NVIDIA-*.orig NVIDIA-*$DRIVER; rm -r NVIDIA-*"
    try "$both" "mv old/kernel new/a; mv new/kernel new/b; cd new; TZ=America/Los_Angeles diff -ruNp a b"
    try kernel "mv old/kernel new/kernel.orig; cd new; diff -ruN kernel.orig kernel"
    try kernel-open "diff -ruN $PWD/old/kernel-open $PWD/new/kernel-open | sed -E '/^(---|\+\+\+) /s/\t/ /'"
    try kernel-open "git diff --no-index old new"
    try "$both" "$staged | sed -e '1s/^/\xef\xbb\xbf/' -e 's/$/\r/'"
    build_keeping --modules both "${patches[@]}"
    as_the_author_has_it
}

@test "a random series gives what git am gives, as one mailbox and as a folder" {
    (cd author && "$TOP/tests/tools/commits.py" 1 25 kernel-open/data && "$TOP/tests/tools/commits.py" 2 5 kernel/nvidia-uvm/data)
    ln -s ../nvidia/main.c author/kernel-open/data/link
    commit "Add a link"
    git -C author format-patch -q -C --cover-letter -o ../series base
    git -C author format-patch -C --cover-letter --stdout base >series.mbox
    contains "$(cat series.mbox)" "rename from" "copy from" "old mode" "deleted file" '"b/kernel-open' "No newline" $'\r'
    git clone -q -b base author judge 2>/dev/null
    git -C judge am -q --keep-cr --empty=drop ../series.mbox 2>/dev/null
    for given in series.mbox series; do
        build_keeping --modules both --patch $given
        as_the_author_has_it judge
    done
    same "$(jq -r '.patches[].name' out/*.lock.json | grep -c '^00')" 31
}

@test "a diff in a commit message or a cover letter is not applied" {
    mark kernel-open/nvidia/main.c quoted
    git -C author diff >quoted
    commit "The first version"
    git -C author tag first
    git -C author reset -q --hard base
    mark kernel-open/nvidia/nv-pci.c meant
    commit "$(printf '%s\n' "Mark the module" "" "This was tried first:" "" "---" && cat quoted)"
    git -C author format-patch --cover-letter --interdiff=first --stdout base >series.mbox
    build_keeping --patch series.mbox
    said "this diff is in a cover letter" "this diff is in a commit message"
    source_is open author/kernel-open
    git -C author format-patch --no-stat --stdout base >undivided.patch
    expect 6 resolve --patch undivided.patch
    said "may be a part of the commit message" --no-stat
}

@test "a quilt series gives the order, and a flavor before it picks out that tree's patches" {
    mkdir patches
    for name in kernel-open/z kernel/y kernel-open/a; do
        mark "${name%/*}/nvidia/main.c" $name
        git -C author diff >"patches/${name#*/}"
        commit $name
    done
    echo "not listed" >patches/notes.patch
    printf '%s\r\n' "# The first" "z -p1" "" "y # for kernel/" a >patches/series
    expect 0 resolve --patch patches --write-lock all.json
    same "$(jq -r '.patches[].name' all.json | xargs)" "z y a"
    expect 0 nvbuild fetch --lock all.json --patch patches/series
    expect 2 nvbuild fetch --lock all.json --patch patches/z
    expect 0 resolve --patch open:patches/series --write-lock open.json
    same "$(jq -r '.patches[].name' open.json | xargs)" "z a"
    echo "z -R" >patches/series
    expect 6 resolve --patch patches
    said "gives z the option -R"
    rm patches/series
    expect 6 resolve --patch patches
    said "notes.patch is not a unified diff"
    rm patches/notes.patch
    expect 6 resolve --patch patches
    said "patches has no patch"
}

@test "a patch for one tree goes to the other only when asked, or from a released lock" {
    mark kernel/nvidia/nv-pci.c proprietary
    git -C author diff >one.patch
    build_keeping --modules both --patch one.patch
    as_the_author_has_it
    expect 6 resolve --patch one.patch
    said "changes only the source of the proprietary modules" "--patch open:one.patch"
    expect 0 resolve --patch proprietary:one.patch
    said "which are not built"
    mark kernel-open/nvidia/nv-pci.c proprietary
    build_keeping --patch open:one.patch -o asked
    source_is open author/kernel-open
    jq 'del(.patches[0].flavor, .patches[0].strict)' asked/*.lock.json >released.json
    build_keeping --lock released.json -o released
    said "warning:" "one.patch is for kernel/, and went to kernel-open/"
    source_is open author/kernel-open
}

@test "what a runfile cannot take is refused before any download" {
    refused() { # PART...
        git -C author add -A
        git -C author diff --cached --binary >own.patch
        git -C author reset -q --hard
        expect 6 resolve --patch own.patch
        said "$@"
    }
    # These are paths of NVIDIA/open-gpu-kernel-modules.
    for path in src/nvidia/src/kernel/gpu/gpu.c src/common/inc/nv-firmware.h; do
        mark kernel-open/nvidia/main.c open
        install -D author/kernel/Makefile "author/$path"
        refused "b/$path is in the driver's core"
    done
    mark kernel-open/nvidia/main.c open
    echo "all:" >author/Makefile
    refused "b/Makefile is in neither kernel/ nor kernel-open/"
    printf '\0\1' >author/kernel-open/nvidia/nv-kernel.o_binary
    refused "nv-kernel.o_binary is a binary file"
    mv author/kernel/Makefile author/kernel-open/Kbuild
    refused "are not in the same tree" --no-renames
    mark kernel-open/nvidia/main.c open
    echo "Read me" >author/README.md
    commit "Document it"
    git -C author format-patch -q --cover-letter -o .. base
    expect 0 resolve --patch 0001-*.patch
    expect 6 resolve --patch 0000-*.patch
    said "is a cover letter"
    iconv -t UTF-16 0001-*.patch >wide.patch
    expect 6 resolve --patch wide.patch
    said "is not UTF-8"
}

@test "a patch that is given twice, is reversed, or is for another driver exits 6" {
    mark kernel-open/nvidia/nv-pci.c open
    git -C author diff -U1 >own.patch
    git -C author diff -R >reversed.patch
    sed s/pci.h/usb.h/ own.patch >other.patch
    expect 6 build --patch own.patch --patch own.patch
    said "own.patch does not apply to kernel-open/" "own.patch:5: nvidia/nv-pci.c has this hunk's change already"
    expect 6 build --patch reversed.patch
    said "if it is reversed"
    expect 6 build --patch other.patch
    said "does not fit nvidia/nv-pci.c" "#include <linux/usb.h>"
    left_nothing
}
