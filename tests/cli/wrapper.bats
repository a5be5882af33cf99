#!/usr/bin/env bats
# nvbuild-cc before this host's GCC, on a few files in the shape of the driver.
# shellcheck source=tests/helpers.bash
source "$BATS_TEST_DIRNAME/../helpers.bash"

setup() {
    isolate
    cd "$BATS_TEST_TMPDIR" || return
    mkdir -p kernel/linux build/{common/inc,nvidia,conftest}
    printf '#!/bin/sh\necho "$*" >>%s/calls\nexec gcc "$@"\n' "$PWD" | install /dev/stdin compiler
    export NVBUILD_CC=$PWD/compiler NVBUILD_CC_SOURCE=$PWD/build
    export NVBUILD_CC_DRIVER_STATE=$PWD/driver-state NVBUILD_CC_KERNEL_STATE=$PWD/kernel-state
    FLAGS=(-nostdinc -O2 -Wall -include "$PWD/kernel/forced.h" "-I$PWD/kernel" "-I$PWD/build/common/inc" "-I$PWD/build")
    echo "#define FORCED 1" >kernel/forced.h
    guarded kernel/linux/mm.h '#ifndef SIZE' '#define SIZE 8' '#endif' '#define WHO KBUILD_BASENAME' \
        'struct page { char bytes[SIZE]; };'
    guarded kernel/linux/pci.h 'struct pci_dev { int irq; };'
    guarded build/common/inc/nv-linux.h '#include <linux/mm.h>'
    guarded build/nvidia/types.h 'typedef int own_t;'
    cd build || return
}

guarded() { # FILE LINE...
    local name=${1//[^a-z]/_}
    printf '%s\n' "#ifndef $name" "#define $name" "${@:2}" "#endif" >"$1"
}

wrapper() { "$TOP/build/sanitized/nvbuild-cc" "$@"; }

# Compiles the lines both ways. The code and the neighbors in the dependencies must be the same.
object() { # LINE...
    local call=("${FLAGS[@]}" '-DKBUILD_BASENAME="file"' -c)
    printf '%s\n' "$@" 'const char *who = WHO; int size = sizeof(struct page) + FORCED;' >nvidia/file.c
    gcc -Wp,-MMD,stock.d "${call[@]}" -o stock.o "$PWD/nvidia/file.c"
    expect 0 wrapper -Wp,-MMD,fast.d -g "${call[@]}" -o fast.o "$PWD/nvidia/file.c"
    cmp stock.o fast.o
    same "$(grep -o '[^ ]*/nvidia/[^ ]*' fast.d)" "$(grep -o '[^ ]*/nvidia/[^ ]*' stock.d)"
}

@test "a file that opens with the main header gets it precompiled, once, and without -g" {
    object '/* "a comment */' '#define UNRELATED' '#include "types.h"' '#include "nv-linux.h"'
    said "nvbuild-cc: precompiled"
    guarded nvidia/outer.h '#include "types.h"' '#if defined(FORCED)' '#include <nv-linux.h>' '#endif' 'own_t later;'
    object '#include "outer.h"'
    said "nvbuild-cc: precompiled"
    same "$(grep -c c-header ../calls)" 1
}

@test "where symbol versions come from DWARF, a file that exports one keeps its -g, and no other does" {
    export NVBUILD_CC_DEBUG_EXPORTS=1
    object '#include "nv-linux.h"'
    said "nvbuild-cc: precompiled"
    printf '%s\n' '#include "nv-linux.h"' '#define EXPORT_SYMBOL(name)' 'struct page shared;' 'EXPORT_SYMBOL(shared)' >nvidia/file.c
    gcc -g "${FLAGS[@]}" -c -o stock.o nvidia/file.c
    expect 0 wrapper -g "${FLAGS[@]}" -c -o fast.o nvidia/file.c
    cmp stock.o fast.o
}

@test "where debug information is wanted, every file has the stock build's" {
    printf '%s\n' '#include "types.h"' '#include "nv-linux.h"' 'struct page shared;' >nvidia/file.c
    gcc -g "${FLAGS[@]}" -c -o stock.o nvidia/file.c
    NVBUILD_CC_DEBUG=1 expect 0 wrapper -g "${FLAGS[@]}" -c -o fast.o nvidia/file.c
    cmp stock.o fast.o
}

@test "a register that the main header makes global stays global after it is precompiled" {
    local register=r12
    [ "$(uname -m)" = x86_64 ] || register=x19
    guarded common/inc/nv-linux.h '#include <linux/mm.h>' "register unsigned long kept asm(\"$register\");"
    object '#include "nv-linux.h"' 'long other(long);' \
        'long busy(long a, long b, long c, long d) { return other(a) + other(b) + other(c) + other(d) + a * b * c * d; }'
    said "nvbuild-cc: precompiled"
}

@test "a file gets none where it would change the program" {
    object '#define SIZE 16' '#include "nv-linux.h"'
    said "change the main header"
    guarded nvidia/first.h '#ifdef SIZE' 'int saw_size = 1;' '#endif'
    object '#include "first.h"' '#include "nv-linux.h"'
    said "change the main header"
    object '#ifdef ABSENT' '#include "nv-linux.h"' '#endif' '#define WHO ""' 'struct page { int other; };'
    said "change the main header"
    object '#include <linux/pci.h>' '#include "nv-linux.h"'
    said "a header of the kernel before"
    object 'int code_first;' '#include "nv-linux.h"'
    said "does not open with"
}

@test "a main header keeps the line numbers that its macros' arguments have in the stock build" {
    object '#include "nv-linux.h"'
    contains "$(grep c-header ../calls)" -ftrack-macro-expansion=0
    rm -r ../driver-state ../calls
    guarded common/inc/nv-linux.h '#include <linux/mm.h>' '#define SAME(x) x' 'int line = SAME(' '' '__LINE__);'
    object '#include "nv-linux.h"'
    said "nvbuild-cc: precompiled"
    lacks "$(grep c-header ../calls)" -ftrack-macro-expansion=0
}

@test "the preloaded library changes no object, and leaves a failed mapping its cause" {
    echo 'int answer(void) { return 42; }' >file.c
    gcc -O2 -c -o plain.o file.c
    expect 0 env LD_PRELOAD="$TOP/build/pages.so" gcc -O2 -c -o preloaded.o file.c
    same "$output$stderr" ""
    cmp plain.o preloaded.o
    expect 1 env LD_PRELOAD="$TOP/build/pages.so" python3 -c 'import mmap; mmap.mmap(-1, 1 << 62)'
    said "Cannot allocate memory"
}

@test "a main header that uses the file's name, or hides its neighbors, is not precompiled" {
    guarded common/inc/nv-linux.h '#include <linux/mm.h>' 'static const char *const used = KBUILD_BASENAME;'
    object '#include "nv-linux.h"'
    said "cannot stand alone"
    rm -r ../driver-state
    guarded common/inc/nv-linux.h '#include <linux/mm.h>' '#include "nvidia/types.h"'
    object '#include "nv-linux.h"'
    said "cannot stand alone"
}

@test "an error is the stock compile's own, and -Werror keeps its warnings" {
    printf '%s\n' '#include "nv-linux.h"' 'int f(void) { return missing; }' >nvidia/file.c
    expect 1 wrapper "${FLAGS[@]}" -c -o file.o nvidia/file.c
    said "nvidia/file.c:2:" "undeclared"
    printf '%s\n' '#include "nv-linux.h"' 'void f(void) { int unused; }' >nvidia/file.c
    expect 0 wrapper "${FLAGS[@]}" -c -o file.o nvidia/file.c
    expect 1 wrapper "${FLAGS[@]}" -Werror -c -o file.o nvidia/file.c
}

probe() { # STATUS LINE...
    printf '%s\n' '#include "conftest/headers.h"' "${@:2}" >conftest7.c
    rm -f conftest7.o
    expect "$1" wrapper "${FLAGS[@]}" -c conftest7.c
    same "$([ -e conftest7.o ] && echo 0 || echo 1)" "$1"
}

@test "a probe sees its own includes and no others, and is compiled once for the same text" {
    local calls
    touch conftest/headers.h
    for _ in 1 2 3 4 5 6 7; do printf 'CODE="\n    #include <linux/mm.h>\n'; done >conftest.sh
    probe 0 '#include <linux/mm.h>' '#include <linux/pci.h>' 'struct pci_dev a; struct page b;'
    probe 1 '  #include <linux/mm.h>' 'int a = sizeof(struct pci_dev);'
    probe 1 '#include <linux/pci.h>' 'int a = sizeof(struct page);'
    same "$(grep -c c-header ../calls) $(grep -c 'precompiled.h -c' ../calls)" "1 2"
    probe 0 '#include <linux/mm.h>' '_Static_assert(SIZE == 8, "");'
    calls=$(wc -l <../calls)
    probe 0 '#include <linux/mm.h>' '_Static_assert(SIZE == 8, "");'
    probe 1 '#include <linux/pci.h>' 'int a = sizeof(struct page);'
    same "$(wc -l <../calls)" "$calls"
    echo '#define SIZE 4' >conftest/headers.h
    probe 1 '#include <linux/mm.h>' '_Static_assert(SIZE == 8, "");'
}

@test "the probe for a header's presence keeps its answers apart" {
    local ask=(-E -M "${FLAGS[@]}" '-DKBUILD_BASENAME="#conftest1"')
    for _ in 1 2; do
        expect 0 wrapper "${ask[@]}" - <<<"#include <linux/mm.h>"
        printed linux/mm.h
        expect 1 wrapper "${ask[@]}" - <<<"#include <linux/absent.h>"
        expect 0 wrapper "${ask[@]}" -MG - <<<"#include <linux/absent.h>"
    done
    same "$(wc -l <../calls)" 3
}

@test "a compiler that is killed gives no answer, and leaves word for nvbuild" {
    touch conftest/headers.h
    printf '#!/bin/sh\necho "gcc: fatal error: Killed signal terminated program cc1" >&2\nexit 1\n' >../compiler
    probe 1 'int fine;'
    contains "$(cat ../kernel-state/failure)" Killed
    printf '#!/bin/sh\nexec gcc "$@"\n' >../compiler
    probe 0 'int fine;'
}
