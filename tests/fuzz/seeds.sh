#!/bin/bash
# Writes a few good inputs for each fuzz target. Usage: seeds.sh FOLDER
set -euo pipefail
PATH=$PATH:/usr/sbin
top=$(realpath "$(dirname "$0")/../..")
manifest=$top/tests/fixtures/stored/manifest-1.json
cd "$1"
mkdir -p json yaml archives binary indexes words helpers
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

jq -c . "$manifest" >json/manifest
echo '{"items": [{"kind": "Node", "metadata": {"labels": {"nvidia.com/nvbuild.driver-version": "1.2"}}}]}' >json/nodes
printf '%s\n' 'a | CHANGED | rc=0 >>' '{"ready": true, "installed": {"version": "1"}, "gpus": [{"name": "T4"}]}' 'b | FAILED => {"rc": 1}' >json/ansible
jq -c .lock "$manifest" >json/lock
jq -cn '{dsseEnvelope: {payload: {predicate: {a: 1}} | tojson | @base64}}' >json/bundle
echo '{"auths": {"https://registry.example.org/v2": {"auth": "YTpi"}, "registry.example.org/gpu": {"username": "a", "password": "b"}}}' >json/auths

cp "$top"/recipes/{fixes,diagnoses,gpus,kernels,os/debian,os/rocky,os/flatcar}.yaml "$top"/{images/debian13,ci/matrix}.yaml yaml
head -n 40 "$top/recipes/drivers.yaml" >yaml/drivers
printf '%s\n' "kernel: [6.10, v6.12]" "patch: open:a" "mirror: {debian: /a}" "retries: 3" "btf: yes" >yaml/config
printf '%s\n' "{format: nvbuild-image, version: 1, base: /, size: 2G, units: {a.service: {text: b}}, files: {/a: {text: b, mode: 0755}}}" >yaml/base

mkdir -p "$work"/{root/usr/{share/nvbuild,lib},root/DEBIAN,image/blobs/sha256}
cp json/manifest "$work/root/usr/share/nvbuild/manifest.json"
ln -s usr/lib "$work/root/lib"
echo "int a;" | cc -xc - -shared -nostdlib -s -Wl,-soname,liba.so.1,-z,noseparate-code,-z,norelro -o binary/library
cp binary/library "$work/root/usr/lib/a"
ln "$work"/root/usr/lib/{a,b}
tar -b1 -C "$work/root" -cf archives/tar lib usr
{ printf '%s\n' '#!/bin/sh' "MD5=$(printf %032d 0)" skip=5 'label="for Linux-x86_64 550.1"' && cat archives/tar; } >archives/runfile
cp archives/tar "$work/data.tar"
ar rc archives/deb "$work/data.tar"
blob() { # FILE
    local hash
    hash=$(sha256sum <"$1" | cut -c1-64)
    cp "$1" "$work/image/blobs/sha256/$hash"
    echo "{\"mediaType\": \"application/vnd.oci.image.manifest.v1+json\", \"digest\": \"sha256:$hash\", \"size\": $(stat -c %s "$1")}"
}
echo "{\"config\": $(blob json/auths), \"layers\": [$(blob archives/tar)]}" >"$work/manifest"
echo "{\"manifests\": [$(blob "$work/manifest")]}" >"$work/image/index.json"
tar -b1 -C "$work/image" -cf archives/oci index.json blobs

printf 'module sig\0\0\2\0\0\0\0\0\0\0\0\3~Module signature appended~\n' >binary/module
printf '\x0c\0\0\0CRC_abc\0\0\0\0\0\0\0\0\0\0' >binary/versions
truncate -s 8K binary/disk
printf '%s\n' "label: gpt" "table-length: 4" "first-lba: 3" "start=3, size=2" | sfdisk -q binary/disk

printf '%s\n' "Codename: trixie" "Date: Sat, 09 Aug 2025 10:00:00 UTC" "Valid-Until: Sat, 16 Aug 2025 10:00:00 +0200" \
    "Acquire-By-Hash: yes" "SHA256:" " $(printf %064d 1) 12 main/binary-amd64/Packages.xz" >indexes/release
printf '%s\n' "Package: linux-image-a" "Status: hold ok installed" "Version: 1" "Filename: pool/a.deb" "Size: 12" "" \
    "Package: b" "Depends: a (>= 1) | c" "Filename: pool/b.deb" >indexes/packages
printf '[GNUPG:] %s\n' "PLAINTEXT 74 0" "GOODSIG AB key" "VALIDSIG AB 1 2 3 4 5 6 10 01 ABCD" "ERRSIG CD 1" >indexes/status
printf '%s\n' title 550.1 "" nvidia "" "" "" "" "a/b 0644 FIRMWARE INHERIT_PATH_DEPTH:1 MODULE:gsp" \
    "./c 0000 CUDA_SYMLINK NATIVE /d/ e" >indexes/manifest
printf '%s\n' 'ID="debian"' 'CONFIG_CC_VERSION_TEXT="gcc 14.2.0"' >indexes/variables

count=0
for words in $'--kernel=6.12,6.1\n-j4\n--key\npkcs11:token=a;pin-value=1\n--\nx' https://a:b@example.org/a flavor.10de:1eb8=open \
    example.org:5000/a/b:c 'Bearer realm="https://a",service=b' $'550.1\n>=545 <550.90.07' $'0::/a/b\n3:cpu,cpuacct:/c' \
    $'^(a|[[:digit:]b-d]{1,3})+\\.$\nab' ../a/./b 'gcc (Debian 14.2.0-19) 14.2.0'; do
    count=$((count + 1))
    printf %s "$words" >words/$count
done

printf '%s\f' $'driver\t550.1\nformat\ttar\nmodule\ta.ko\t6.12\topen\tnvidia\tvideo\nlibrary\tlib/a.so\ta.so.1\ntool\tb\nfirmware\tc' \
    $'1eb8\t-\tboth\tTesla T4\n102d\t-\t470.xx\tK80' $'flavor = open # why\r\noptions.nvidia="a=1"' $'195 nvidia\n511 nvidia-uvm' \
    $'DeviceFileMode: 432\nCreateImexChannel0: 1' 'Device Minor: 0' 550.1 0x1eb8 /a.so.1 >helpers/node
printf '%s\n' '#if A /* b */' '#include "c.h" // d' "#define E(f) '\"' \\" ' g' '#undef E' '#endif' >helpers/source
echo "-c -I a -Ib -include c.h -o d.o -Wp,-MMD,e -DKBUILD_BASENAME=f g.c" >helpers/command
cp "$top/tests/fixtures/stored/install-1.json" helpers/record
echo 580.1/6.12/open/-/a/b/c/both:1eb8.2330_470.xx:102d >helpers/offer
printf '%s\n' "system debian 13 x86_64" extension "kernel 6.12" "image a" "copy b c 755" "link d e" "text f" "|g" >helpers/plan
mkdir -p patches
printf '%s\n' "From $(printf %040d 1) Mon Sep 17 00:00:00 2001" "Subject: [PATCH 1/2] a" "" --- " 1 file changed" \
    "diff --git a/kernel-open/nvidia/x.c \"b/kernel-open/\\303 y\"" "new mode 100755" "rename from kernel-open/nvidia/x.c" \
    "rename to \"kernel-open/\\303 y\"" "--- a/kernel-open/nvidia/x.c" "+++ b/kernel-open/y" "@@ -3,2 +3,3 @@ f()" $' \ta;' +c $' \tb;' \
    "@@ -9 +10 @@" -end "\\ No newline at end of file" +end "-- " 2.39.5 >patches/mail
printf '%s\n' "diff --git a/l b/l" "new file mode 120000" "--- /dev/null" "+++ b/l" "@@ -0,0 +1 @@" +.. "\\ No newline" \
    $'--- a/l/z\t1970-01-01' "+++ b/l/z" "@@ -0,0 +1 @@" +z "Binary files a/b and b/b differ" "Only in a: b" >patches/plain

# The outer forms of the packages that nvbuild writes: three members, and a lead with two headers.
member() { printf '%-16s%-12s0     0     100644  %-10s`\n' "$1" 946684800 "$(stat -c %s "$2")" && cat "$2"; }
echo 2.0 >"$work/version"
{ echo '!<arch>' && member debian-binary "$work/version" && member control.tar.zst "$work/version" && member data.tar.zst archives/tar; } >archives/package
{
    printf '\xed\xab\xee\xdb' && head -c 92 /dev/zero
    printf '\x8e\xad\xe8\x01' && head -c 12 /dev/zero
    printf '\x8e\xad\xe8\x01\0\0\0\0\0\0\0\x02\0\0\0\x02' && head -c 16 /dev/zero
    printf '\0\0\x03\xe8\0\0\0\x06\0\0\0\0\0\0\0\x01a\0'
} >archives/rpm
