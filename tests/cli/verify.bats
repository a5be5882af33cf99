#!/usr/bin/env bats
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    build
    mv out/*.tar.zst good.tar.zst
}

setup() {
    enter "$BATS_TEST_TMPDIR"
    GOOD=$BATS_FILE_TMPDIR/good.tar.zst
    unpack "$GOOD" root
}

# Makes the manifest agree with the files as they are now, edits it, and signs it with the right
# key. What verify then finds, it finds in the content itself.
reseal() { # [JQ_FILTER]
    (cd root && find . -type f -printf '%P %s ' -exec sha256sum {} \;) |
        jq -Rn '[inputs | split(" ") | {key: .[0], value: {size: (.[1] | tonumber), sha256: .[2]}}] |
            from_entries' >facts
    jq --slurpfile facts facts ".files |= map(. + (\$facts[0][.path] // {})) | ${1:-.}" "root/$MANIFEST" >new
    cp new "root/$MANIFEST"
    openssl cms -sign -binary -noattr -nocerts -md sha256 -outform DER -in new \
        -signer "$FIXTURES/test.crt" -inkey "$FIXTURES/test.key" -out "root/$MANIFEST.p7s"
}

drop() { # PATH_PATTERN
    find root -name "$1" -delete
    reseal ".files |= map(select(.path | split(\"/\")[-1] | test(\"^${1//\*/.*}\$\") | not))"
}

replace_module() { xz --check=crc32 >"root/$MODULES/nvidia.ko.xz"; }

finds() { # CHECK PART...
    expect 6 nvbuild verify root --json
    json_is '[.faults[].check] | unique | join(" ")' "$1"
    said "${@:2}"
}

# The same, and then in an archive, whose libraries are examined as they pass.
finds_packed_too() { # CHECK PART...
    finds "$@"
    repack root packed.tar
    expect 6 nvbuild verify packed.tar --json
    json_is '[.faults[].check] | unique | join(" ")' "$1"
    said "${@:2}"
}

@test "a good artifact passes as an archive and unpacked, whatever the umask" {
    expect 0 nvbuild verify "$GOOD" --json
    json_is 'del(.support)' '{"ok":true,"signed":true,"signer_checked":true,"drivers":["900.10.01"],"faults":[],"not_checked":[]}'
    mkdir private
    (umask 077 && tar --zstd --no-same-permissions -xf "$GOOD" -C private)
    expect 0 nvbuild verify private
    reseal
    expect 0 nvbuild verify root
    no_output ls tmp
}

@test "without --cert it says that the signer was not checked" {
    expect 0 env -u NVBUILD_CERT nvbuild verify "$GOOD"
    said "the signer was not checked" "CN=test key"
}

@test "another certificate fails the manifest and every module" {
    expect 6 nvbuild verify "$GOOD" --cert "$FIXTURES/other.crt"
    same "$(grep -c 'signed by another key' <<<"$stderr")" 5
}

@test "an edited manifest fails its signature" {
    sed -i 's/"compute"/"full"/' "root/$MANIFEST"
    finds signature "manifest.json: its signature does not match"
    rm "root/$MANIFEST.p7s"
    finds signature "manifest.json: it is not signed"
}

@test "every fault is named, not just the first" {
    echo extra >>root/usr/bin/nvidia-smi
    rm root/etc/OpenCL/vendors/nvidia.icd
    ln -sf libnvidia-ml.so.1 "root/$LIBRARIES/libcuda.so"
    chmod u+s root/usr/bin/nvidia-persistenced
    touch "root/$MODULES/stowaway.ko"
    finds files "nvidia-smi: it differs from the manifest" "nvidia.icd: it is missing" \
        "libcuda.so: it is not a link to libcuda.so.1" "nvidia-persistenced: its mode is 4755" \
        "stowaway.ko: it is not in the manifest" "has 5 faults"
}

@test "a module's signature is checked cryptographically" {
    split_module "root/$MODULES/nvidia.ko.xz" part
    LC_ALL=C sed 's/GCC: /GCX: /' part.signed | replace_module
    reseal
    finds signature "nvidia.ko.xz: its signature does not match its content"
    replace_module <part.ko
    reseal
    finds signature "nvidia.ko.xz: it is not signed"
    replace_module <part.signed
    reseal '.kernels[0].signature_hash = "sha512"'
    finds signature "signed with another hash"
}

@test "a module for another kernel fails by vermagic, by CRC and by missing symbol" {
    reseal '.kernels[0].vermagic |= sub("SMP"; "SMP preempt")'
    finds vermagic "SMP preempt"
    unpack "$GOOD" root
    reseal '.kernels[0].symbols |= (.module_layout.crc = "0xbad" | del(.pci_resize_resource))'
    finds symbols "wants module_layout with the CRC 0x00000001, and vmlinux has 0x00000bad" \
        "it needs pci_resize_resource, which nothing exports"
}

@test "GPL-only and namespaced symbols are checked as the kernel checks them" {
    build_altered 6 'echo "int __rcu_read_lock(void), dma_buf_get(void);
        int f(void) { return __rcu_read_lock() + dma_buf_get(); }" >>kernel/nvidia/main.c' --modules proprietary
    said "__rcu_read_lock, which is for GPL modules only" "without importing the namespace DMA_BUF"
}

@test "a compression that the kernel cannot read is a fault" {
    xz -dc "root/$MODULES/nvidia.ko.xz" | xz --check=crc64 >crc64
    cp crc64 "root/$MODULES/nvidia.ko.xz"
    reseal
    finds files "the kernel cannot decompress this form of xz"
}

@test "a module that is no module is a fault, and the rest is still checked" {
    echo nonsense | replace_module
    reseal
    finds "completeness files signature symbols" "it is not a kernel module" "needs nv_core"
}

@test "in an archive too, a changed library is a fault, and a library cannot pass for a module" {
    echo extra >>"root/$LIBRARIES/libnvcuvid.so.$DRIVER"
    finds_packed_too files "libnvcuvid.so.$DRIVER: it differs from the manifest"
    cp "root/$LIBRARIES/libnvcuvid.so.$DRIVER" "root/$MODULES/nvidia-peermem.ko.xz"
    reseal
    repack root packed.tar
    expect 6 nvbuild verify packed.tar
    said "nvidia-peermem.ko.xz is a shared library"
}

@test "a file for another architecture is a fault" {
    printf '\x15\x00' | dd of="root/$LIBRARIES/libcuda.so.$DRIVER" bs=1 seek=18 conv=notrunc status=none
    reseal
    finds_packed_too architecture "libcuda.so.$DRIVER: it is not built for $MACHINE"
}

@test "modules, libraries and firmware must be of one version" {
    LC_ALL=C sed -i "s/$DRIVER/900.10.02/" "root/$LIBRARIES/libnvidia-ml.so.$DRIVER" root/usr/lib/firmware/nvidia/*/*
    reseal
    finds_packed_too version "libnvidia-ml.so.$DRIVER: its content is not of version" "gsp_tu10x.bin: its version is 900.10.02"
    unpack "$GOOD" root
    reseal '.lock.driver.version = "900.11"'
    finds version "nvidia-uvm.ko.xz: its version is $DRIVER, not 900.11" "libcuda.so.$DRIVER: it is not of version"
}

@test "a manifest that leaves out something needed is incomplete" {
    drop gsp_tu10x.bin
    drop nvidia-uvm.ko.xz
    drop 'libnvcuvid.*'
    drop "libcuda.so.$DRIVER"
    drop LICENSE
    find root -type d -empty -delete
    finds_packed_too completeness "needs the firmware nvidia/$DRIVER/gsp_tu10x.bin" "no usable open module nvidia-uvm" \
        "it needs libnvcuvid.so.1" "libcuda.so.1: the link to" "lacks this license"
}

@test "an archive may hide nothing: no second entry, and nothing after its end" {
    zstd -dc "$GOOD" >plain.tar
    tar -c -C root usr/bin/nvidia-smi | cat plain.tar - | zstd >padded.tar.zst
    expect 6 nvbuild verify padded.tar.zst
    said "data follows the archive's end"
    tar -rf plain.tar -C root usr/bin/nvidia-smi
    zstd plain.tar
    expect 6 nvbuild verify plain.tar.zst
    said "it is in the archive twice"
}

@test "what is not an artifact exits 6" {
    local file
    head -c -50 "$GOOD" >short.tar.zst
    tar -cf other.tar -C root etc
    for file in short.tar.zst other.tar missing root/etc "$RUNFILE"; do
        expect 6 nvbuild verify "$file"
        said "$file"
        expect 6 nvbuild inspect "$file"
    done
}

@test "inspect describes the archive and an unpacked copy alike" {
    expect 0 nvbuild inspect "$GOOD"
    printed "$DRIVER, open modules" debian:13 "$KERNEL" pci-resize-resource "CN=test key" "4 module"
    same "$output" "$(nvbuild inspect root)"
    nvbuild inspect "$GOOD" --json | cmp - "root/$MANIFEST"
}

@test "an extension with a path outside /usr or a module index, and one with a path that Talos forbids, fail verify" {
    with_path() { # METADATA_FOLDER PATH
        install -D -m 644 /dev/null "root/$2"
        jq --arg path "$2" '.files += [.files[0] + {$path}]' "root/$1/manifest.json" >changed.json
        cp changed.json "root/$1/manifest.json"
        expect 6 nvbuild verify root
    }
    build --format sysext
    rm -r root
    unsquashfs -q -d root out/*.raw
    with_path usr/share/nvbuild etc/passwd
    said "a system extension cannot have this path"
    with_path usr/share/nvbuild "usr/lib/modules/$KERNEL/modules.dep"
    said "it would hide the host's module index"
    make_kernel_tree tree 6.18.4-talos
    nvbuild --kernel-tree tree --driver "$DRIVER"
    mkdir layout
    rm -r root && mkdir root
    tar -xf out/*.talos.tar -C layout
    unpack_layers layout root
    with_path rootfs/usr/local/share/nvbuild rootfs/etc/passwd
    said "does not allow this path"
}
