#!/usr/bin/env bats
# What a kernel fix of the real driver costs, on Debian 13.
# shellcheck source=tests/real.bash
source "$BATS_TEST_DIRNAME/../real.bash"

# Prints how much the folder grows by a command.
gain() { # FOLDER COMMAND...
    local before
    before=$(du -sB1 "$1" | cut -f1)
    "${@:2}" >&2
    echo $(($(du -sB1 "$1" | cut -f1) - before))
}

@test "a kernel fix adds under 10 MB to a repository, a registry and a node, and leaves libcuda alone" {
    local kernels format bytes inode libcuda=root/usr/lib/x86_64-linux-gnu/libcuda.so.1
    needs_tool docker-registry
    mapfile -t kernels < <(nvbuild list kernels --os debian:13 --kernel-flavor cloud --json |
        jq -r '[.kernels[] | select(.version | startswith("6.12.")).release][-2:][]')
    nvbuild --kernel "${kernels[0]}" --driver "$DRIVER" --format tar,deb,oci,operator -o first
    nvbuild --kernel "${kernels[1]}" --driver "$DRIVER" --format tar,deb,oci,operator -o second
    mkdir repository
    cp first/*.deb repository
    bytes=$(gain repository cp second/*.deb repository)
    echo "# the apt repository gains $bytes bytes" >&3
    [ "$bytes" -lt 10000000 ]
    start_registry
    for format in oci operator; do
        nvbuild push first/*.$format.tar "$REGISTRY/driver" --plain-http
        bytes=$(gain store nvbuild push second/*.$format.tar "$REGISTRY/driver" --plain-http)
        echo "# the registry gains $bytes bytes for $format" >&3
        [ "$bytes" -lt 10000000 ]
    done
    mkdir -p root/{usr/{bin,lib},etc}
    ln -s usr/{bin,lib} root
    cp /bin/sh root/usr/bin
    printf 'ID=debian\nVERSION_ID="13"\n' >root/etc/os-release
    nvbuild install first/*.tar.zst --root root
    inode=$(stat -Lc %i $libcuda)
    bytes=$(gain root nvbuild install second/*.tar.zst --root root)
    echo "# the disk gains $bytes bytes; libcuda's inode was $inode, and is $(stat -Lc %i $libcuda)" >&3
    [ "$bytes" -lt 10000000 ]
    same "$(stat -Lc %i $libcuda)" "$inode"
}
