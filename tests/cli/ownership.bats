#!/usr/bin/env bats
# install writes nothing outside the root, and touches only its own files, for the same signer.
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    unset NVBUILD_REBUILD
    build --format tar,sysext
    build --format tar,sysext --key "$FIXTURES/other.key" --cert "$FIXTURES/other.crt" -o other
    build --no-sign -o unsigned
}

setup() {
    enter "$BATS_TEST_TMPDIR"
    unset NVBUILD_CERT
    BUILT=$BATS_FILE_TMPDIR TARBALL=$(echo "$BATS_FILE_TMPDIR"/out/*.tar.zst)
    make_root root
}

state_of() { find "$1" -printf '%P %y %s %T@\n' | sort; }

# Moves a folder of the root behind an absolute link, whose target exists on the host too.
divert() { # FOLDER
    mkdir -p "root/$1" "root$PWD/outside" outside
    cp -a "root/$1" "outside/${1##*/}"
    mv "root/$1" "root$PWD/outside"
    ln -s "$PWD/outside/${1##*/}" "root/$1"
}

@test "depmod, ldconfig and dpkg follow no link out of the root" {
    printf '%s\n' "Package: linux-image-a" "Status: hold ok installed" "Architecture: $ARCH" "Version: 1" \
        "Maintainer: none" "Description: test" >root/var/lib/dpkg/status
    mkdir -p root/var/lib/nvbuild
    held() { jq '.held_packages = ["linux-image-a"]' <<<"$1" >root/var/lib/nvbuild/installed.json; }
    held '{"format": "nvbuild-install", "version": 1}'
    divert usr/lib/modules
    divert var/lib/dpkg
    divert var/cache/ldconfig
    divert etc
    as_user 65534
    [ "${#AS_USER[@]}" -eq 0 ] || chown -R 65534 root outside
    state_of outside >before
    expect 0 "${AS_USER[@]}" nvbuild install "$TARBALL" --root root
    state_of outside | diff before -
    grep -q nvidia-uvm "root$PWD/outside/modules/$KERNEL/modules.dep"
    grep -q "Status: install" "root$PWD/outside/dpkg/status"
    grep -q libcuda "root$PWD/outside/etc/ld.so.cache"
    held "$(cat root/var/lib/nvbuild/installed.json)"
    ln -s "$PWD/outside/planted" "root$PWD/outside/dpkg/status-new"
    expect 6 nvbuild uninstall --root root
    said "status-new is a link"
    rm "root$PWD/outside/dpkg/status-new"
    expect 0 nvbuild uninstall --root root
    state_of outside | diff before -
    no_output ls tmp
}

@test "under any umask, the module index is for all to read, and it and the record reach the disk" {
    (umask 077 && strace -y -o trace -e trace=fsync nvbuild-release install "$TARBALL" --root root)
    same "$(stat -c %a "root/lib/modules/$KERNEL/modules.dep" root/etc/ld.so.cache | xargs)" "644 644"
    contains "$(cat trace)" "/modules/$KERNEL/.nvbuild-new>" "/modules/$KERNEL>" "/var/lib/nvbuild>"
}

@test "a file in the place of a link, a generated unit or the manifest is never replaced" {
    local path
    for path in "$LIBRARIES/libcuda.so.1" "$MANIFEST" etc/systemd/system/kubelet.service.d/90-nvbuild.conf; do
        echo mine | install -D /dev/stdin "root/$path"
        expect 3 nvbuild install "$([[ $path == etc/* ]] && echo "$BUILT"/out/*.raw || echo "$TARBALL")" --root root
        said "$path exists, and nvbuild did not install it"
        same "$(cat "root/$path")" mine
        rm "root/$path"
    done
    ln -s nowhere root/usr/bin/nvidia-smi
    expect 3 nvbuild install "$TARBALL" --root root
}

@test "a unit that the user enabled stays enabled after uninstall" {
    local link=root/etc/systemd/system/sysinit.target.wants/systemd-sysext.service
    mkdir -p "${link%/*}"
    ln -s /lib/systemd/system/systemd-sysext.service "$link"
    nvbuild install "$BUILT"/out/*.raw --root root
    nvbuild uninstall --root root
    same "$(readlink "$link")" /lib/systemd/system/systemd-sysext.service
}

@test "a file that another has put in the place of ours is neither replaced nor removed" {
    nvbuild install "$TARBALL" --root root
    rm root/usr/bin/nvidia-smi
    echo theirs >root/usr/bin/nvidia-smi
    ln -sf libcuda.so.other "root/$LIBRARIES/libcuda.so.1"
    expect 3 nvbuild install "$TARBALL" --root root
    said "has changed since nvbuild installed it"
    expect 0 nvbuild uninstall --root root
    said "nvidia-smi has changed"
    same "$(find root -name '*nvidia*' -o -name 'libcuda*' | sort | xargs)" "root/usr/bin/nvidia-smi root/$LIBRARIES/libcuda.so.1"
}

@test "a signed driver gives way to another signer, or none, only with --force" {
    local suffix
    for suffix in tar.zst raw; do
        nvbuild install "$BUILT"/out/*."$suffix" --root root
        state_of root >before
        expect 6 nvbuild install "$BUILT"/other/*."$suffix" --root root --cert "$FIXTURES/other.crt"
        said "by another, of CN=other key" --force
        NVBUILD_FORCE=true expect 6 nvbuild install "$BUILT"/unsigned/*.tar.zst --root root
        said "by none"
        state_of root | diff before -
        expect 0 nvbuild install "$BUILT"/other/*."$suffix" --root root --force
        expect 0 nvbuild install "$BUILT"/unsigned/*.tar.zst --root root --force
        said "it is unsigned"
    done
}

@test "with an extension, an empty record names its cure, which works" {
    nvbuild install "$BUILT"/out/*.raw --root root
    : >root/var/lib/nvbuild/installed.json
    expect 6 nvbuild uninstall --root root
    said "remove it, and install the same artifact"
    rm root/var/lib/nvbuild/installed.json
    nvbuild install "$BUILT"/out/*.raw --root root
    nvbuild uninstall --root root
    no_output find root -type f -name '*nvidia*'
}
