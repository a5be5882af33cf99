#!/usr/bin/env bats
# What verifies is what was signed, and only that is acted on.
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    build --format tar,sysext,operator
}

setup() {
    enter "$BATS_TEST_TMPDIR"
    needs_root # for owners and trusted attributes
    TARBALL=$(echo "$BATS_FILE_TMPDIR"/out/*.tar.zst) EXTENSION=$(echo "$BATS_FILE_TMPDIR"/out/*.raw)
}

refused() { # FILE PART...
    expect 6 nvbuild verify "$1"
    said "${@:2}"
}

@test "a tarball that is packed again passes only with nvbuild's own headers" {
    unpack "$TARBALL" root
    repack root again.tar.zst
    expect 0 nvbuild verify again.tar.zst
    repack root again.tar.zst --owner=nobody:0
    refused again.tar.zst "it does not belong to root"
    repack root again.tar.zst --transform 's|^|./|S'
    refused again.tar.zst "its name is of another form"
    tar --zstd --format=ustar --sort=name --owner=0 --group=0 --mtime=@946684800 -cf again.tar.zst -C root .
    refused again.tar.zst "its name is of another form"
    python3 -c 'import os; os.setxattr("root/usr/bin/nvidia-smi", "user.a", b"b")'
    repack root again.tar.zst --format=pax --xattrs --pax-option=delete=atime,delete=ctime
    refused again.tar.zst "extended"
    gzip <"$TARBALL" >again.tar.zst
    refused again.tar.zst "it is compressed twice"
    zstd </dev/null | cat "$TARBALL" - >again.tar.zst
    refused again.tar.zst "not one zstd stream"
    # Each of these gives the one frame another header or end.
    zstd -qd "$TARBALL" -o again.tar
    for option in --check --no-check --no-content-size --long=27; do
        zstd -qf "$option" again.tar
        expect 0 nvbuild verify again.tar.zst
    done
}

@test "an extension with an attribute that would hide the host's files is refused" {
    unsquashfs -q -d root "$EXTENSION"
    mksquashfs root again.raw -noappend -no-exports -quiet -no-progress
    expect 0 nvbuild verify again.raw
    python3 -c 'import os; os.setxattr("root/usr/bin", "trusted.overlay.opaque", b"y")'
    mksquashfs root again.raw -noappend -no-exports -quiet -no-progress
    refused again.raw "usr/bin: it has an extended attribute"
}

# bats test_tags=full
@test "an extension with an export table is refused, and so is any change to its superblock that unsquashfs minds" {
    local offset
    unsquashfs -q -d root "$EXTENSION"
    mksquashfs root again.raw -noappend -quiet -no-progress
    refused again.raw "it has an export table"
    for offset in {0..95}; do
        cp "$EXTENSION" altered.raw
        flip_byte altered.raw "$offset"
        nvbuild-release verify altered.raw >/dev/null 2>&1 || continue
        rm -rf altered
        expect 0 unsquashfs -q -d altered altered.raw
        diff -r --no-dereference root altered
    done
}

@test "an extension in which the kernel would look a name up elsewhere is refused" {
    unsquashfs -q -d root "$EXTENSION"
    mkdir root/usr/many
    touch root/usr/many/a-name-that-is-long-enough-for-an-index-{100..400}
    mksquashfs root large.raw -noappend -no-exports -noI -all-time 946684800 -quiet -no-progress
    refused large.raw "it is not in the manifest"
    never_said damaged
    # The first such name is the index's copy, after the offset that it gives.
    flip_byte large.raw $(($(grep -abom1 a-name-that large.raw | head -n 1 | cut -d: -f1) - 12))
    refused large.raw "a directory's list of files makes no sense"
}

@test "an image with a second manifest, which runtimes would prefer, is refused" {
    cp "$BATS_FILE_TMPDIR"/out/*.operator.tar image.tar
    echo '[]' >manifest.json
    tar -rf image.tar manifest.json
    refused image.tar "it has manifest.json"
}

# bats test_tags=full
@test "of 120 seeded changes to headers and metadata, each is refused or unpacks to the same tree" {
    check_mutations 1 120
}

@test "install and bootstrap act on the bytes that they verified, whatever becomes of the file" {
    local pid
    make_root root
    cp "$EXTENSION" driver.raw
    # The root's lock holds the install between its two halves.
    exec 4<root
    flock 4
    nvbuild install driver.raw --root root 2>messages 3>&- 4<&- &
    pid=$!
    eventually grep -q "waiting for another" messages
    flip_byte driver.raw 5000
    exec 4<&-
    wait $pid
    cmp "$EXTENSION" root/var/lib/extensions/*.raw
    expect 0 strace -y -o trace -e trace=read,pread64,mmap nvbuild-release bootstrap "$TARBALL" --url https://example.org/a --as ignition
    # It reads the file once, after a look at its start to tell what kind of file it is.
    local extra=$(($(grep -F "$TARBALL" trace | awk '{ sum += $NF } END { print sum }') - $(stat -c %s "$TARBALL")))
    ((extra >= 0 && extra < 17000))
}

@test "test stops at an artifact that fails verify, or that --cert did not sign" {
    serve
    expect 6 nvbuild test "$TARBALL" --cert "$FIXTURES/other.crt" --json --junit results.xml
    json_is '[.checks[].result]' '["fail"]'
    said "signed by another key" "Nothing was booted"
    grep -q '<failure' results.xml
    unpack "$TARBALL" root
    echo >>root/usr/bin/nvidia-smi
    expect 6 env -u NVBUILD_CERT nvbuild test root
    said "it differs from the manifest" "Nothing was booted"
    [ ! -e server/requests ]
}

@test "a large file of zeros is refused at once" {
    truncate -s 1T zeros
    expect 6 timeout -s KILL 20 nvbuild verify zeros
}
