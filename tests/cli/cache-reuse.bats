#!/usr/bin/env bats
# What a build takes from the cache, and what it must not.
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

setup() {
    enter "$BATS_TEST_TMPDIR"
    unset NVBUILD_REBUILD
}

compiled() { said "-j" && never_said "are in the cache" "there already"; }
reused() { said "the modules for $KERNEL are in the cache" && never_said buildroot; }

@test "the same request again only checks the outputs, and answers the same" {
    local first before
    first=$(build --format tar,gke --json | jq -c 'del(.log)')
    before=$(stat -c '%i %Y' out/*.tar.zst)
    expect 0 build --format tar,gke --json
    said "there already" "kernel    $KERNEL"
    never_said compile\  fetch verify
    json_is 'del(.log)' "$first"
    same "$(stat -c '%i %Y' out/*.tar.zst)" "$before"
    (cd out && sha256sum --quiet -c SHA256SUMS)
}

@test "an output that is damaged or gone is made again, with the same bytes" {
    build
    cp -r out first
    flip_byte out/*.tar.zst 100
    expect 0 build
    reused
    diff -r first out
    rm out/*.spdx.json out/SHA256SUMS
    expect 0 build
    reused
    diff -r first out
}

@test "another key, format or setting takes the cached modules, and gives what a compile gives" {
    local options
    build
    for options in "--key $FIXTURES/other.key --cert $FIXTURES/other.crt" --no-sign \
        "--format sysext,operator" "--set require_gpu=yes"; do
        rm -rf cached fresh
        # shellcheck disable=SC2086 # several words
        expect 0 build $options -o cached
        reused
        said "the driver's files are in the cache"
        # shellcheck disable=SC2086
        expect 0 build $options -o fresh --rebuild
        compiled
        diff -r cached fresh
    done
}

@test "the next kernel takes the driver's package and layer from the cache, and gives what packing them gives" {
    local next=(nvbuild --kernel 6.12.9 --runfile "$RUNFILE" --format "deb,oci,operator") layer
    nvbuild --kernel "$KERNEL" --runfile "$RUNFILE" --format deb,oci
    expect 0 "${next[@]}" -o fresh --rebuild
    never_said "from the cache"
    expect 0 "${next[@]}" -o cached
    said ", from the cache"
    diff -r cached fresh
    same "$(find cache/derived -name 'layer-facts-*' | wc -l) $(find cache/derived -name 'package-*' | wc -l)" "1 1"
    layer=$(skopeo inspect oci-archive:"$(echo cached/*.oci.tar)" | jq -r '.Layers[0][7:]')
    flip_byte "cache/sha256/$layer" 100
    flip_byte "cache/sha256/$(sha256 cached/*-driver_*.deb)" 100
    expect 0 "${next[@]}" -o mended
    same "$(grep -c "is damaged; removing it" <<<"$stderr")" 2
    diff -r mended fresh
}

@test "a damaged module or library in the cache is never packed" {
    local name
    build
    unpack out/*.tar.zst root
    split_module "root/$MODULES/nvidia.ko.xz" module
    for name in module.ko "root/$LIBRARIES/libcuda.so.$DRIVER"; do
        flip_byte "cache/sha256/$(sha256 "$name")" 200
        rm -rf again
        expect 0 build -o again
        said "is damaged"
        diff -r out again
    done
}

@test "a runfile that was fetched beforehand gives the same bytes, even if it is damaged by then" {
    local request=(--kernel "$KERNEL" --driver "$DRIVER")
    build
    rm -rf cache
    nvbuild fetch "${request[@]}"
    expect 3 nvbuild --kernel 5.4 --driver "$DRIVER"
    no_output ls cache/work
    cp -a cache fetched
    expect 0 build -o sound
    diff -r out sound
    rm -rf cache
    mv fetched cache
    flip_byte "cache/sha256/$(jq -r '.inputs[] | select(.role == "driver").sha256' out/*.lock.json)" 100
    expect 0 build -o damaged
    said "is damaged"
    never_said error
    diff -r out damaged
    no_output ls cache/work
}

# Writes ./changed.json: the lock, with one package built again after the shell command changed it.
change_package() { # PACKAGE COMMAND
    local hash
    rm -rf package
    dpkg-deb -R "cache/sha256/$(jq -r ".inputs[] | select(.package == \"$1\").sha256" out/*.lock.json)" package
    (cd package && eval "$2")
    dpkg-deb -Znone --root-owner-group -b package changed.deb >/dev/null
    hash=$(sha256 changed.deb)
    jq "(.inputs[] | select(.package == \"$1\")) += {sha256: \"$hash\", size: $(stat -c %s changed.deb)}" \
        out/*.lock.json >changed.json
    mv changed.deb "cache/sha256/$hash"
}

# bats test_tags=full
@test "a change to the patch, headers, compiler, flags, profile, driver, fixes or glue is a cache miss" {
    local option
    build
    expect 0 nvbuild --lock out/*.lock.json -o other
    reused
    for option in one two; do
        printf '%s\n' '--- a/nvidia/nv-pci.c' '+++ b/nvidia/nv-pci.c' '@@ -1,2 +1,3 @@' \
            ' #include <linux/module.h>' "+/* $option */" ' #include <linux/pci.h>' >own.patch
        expect 0 build --patch own.patch -o other
        compiled
    done
    change_package "linux-headers-$KERNEL" "echo '/* more */' | tee -a usr/src/*-common/include/linux/pci.h"
    expect 0 nvbuild --lock changed.json -o other
    compiled
    change_package gcc-99 "echo '# more' >>usr/bin/gcc-99"
    expect 0 nvbuild --lock changed.json -o other
    compiled
    jq '.fixes[0].edits[0].replace += " /* more */"' out/*.lock.json >changed.json
    expect 0 nvbuild --lock changed.json -o other
    compiled
    for option in --stock-build --debug-symbols --profile=full --modules=proprietary; do
        expect 0 build "$option" -o other
        compiled
    done
    build_altered 0 "echo '/* more */' >>kernel-open/nvidia/nv-pci.c" -o other
    compiled
    sed 's/nvbuild appends this/nvbuild APPENDS this/' "$(command -v nvbuild)" | install /dev/stdin other-nvbuild
    run -1 cmp -s other-nvbuild "$(command -v nvbuild)"
    expect 0 ./other-nvbuild --lock out/*.lock.json -o other
    compiled
}

@test "of two kernels, only the new one is compiled" {
    build
    expect 0 nvbuild --kernel "$KERNEL" --kernel 6.12.9 --driver "$DRIVER" -o cached
    said "the modules for $KERNEL are in the cache" "modules for 6.12.9+deb13-$ARCH, -j"
    nvbuild --kernel "$KERNEL" --kernel 6.12.9 --driver "$DRIVER" -o fresh --rebuild
    diff -r cached fresh
}

@test "a driver laid out differently gets the stock build, with a notice; the lock fixes the choices" {
    expect 0 build
    said "using NVIDIA's stock build, since this driver has no conftest.sh"
    same "$(jq -c '.options | [.build, .btf]' out/*.lock.json)" '["accelerated",false]'
    expect 2 nvbuild --lock out/*.lock.json --stock-build
    said contradicts
    expect 0 build --stock-build
    never_said "stock build, since"
    same "$(jq -r .options.build out/*-stock.lock.json)" stock
    expect 3 build --btf
    said "cannot have BTF"
}

@test "--keep-work leaves the build folder until the next run" {
    expect 0 build --keep-work --json
    [ -s "$(jq -r .work <<<"$output")/root-$KERNEL/build-open/nvidia.ko" ]
    build
    no_output ls cache/work
}
