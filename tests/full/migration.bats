#!/usr/bin/env bats
# Nodes that release 0.2.0 set up, with that release's own programs, move to this one while their driver runs.
# shellcheck source=tests/cli/updates.bash
source "$BATS_TEST_DIRNAME/../cli/updates.bash"
# shellcheck source=tests/cli/fixtures.bash
source "$BATS_TEST_DIRNAME/../cli/fixtures.bash"
# shellcheck source=tests/cli/managers.bash
source "$BATS_TEST_DIRNAME/../cli/managers.bash"

META=nvbuild-nvidia-900-open-general

setup_file() {
    local version
    make_fixtures
    enter "$BATS_FILE_TMPDIR"
    export ALL=$PWD
    build_release 03b0ab5
    source/tests/fixtures/make-mirror.sh "$PWD/old"
    for version in 900.1 900.2; do
        "$TOP/tests/fixtures/make-runfile.sh" "$PWD/$version.run" $version zstd true
        released --kernel 6.12.9 --runfile $version.run --format tar,deb,sysext,oci,operator,gke -o old-$version
        nvbuild-release --kernel 6.12.9 --runfile $version.run --format tar,deb -o $version
        nvbuild-release --kernel 6.12.10 --runfile $version.run --format tar,deb -o $version-fix
    done
}

released() { with_mirror_of "$ALL" "$ALL/source/build/nvbuild" "$@"; }
tarball() { find "$ALL/$1" -name '*.tar.zst' ! -name '*.gke.*'; }

# The node's own agent, of whichever release.
agent() { root/usr/bin/nvbuild-node --root root "$@"; }
update() { expect 0 agent update "$(tarball "$1")" "$(sha256 "$(tarball "$1")")"; }

runs() { # VERSION
    uses "$1"
    expect 0 agent status
}

boots() { # KERNEL VERSION
    rm -rf root/proc/77
    reboot
    echo "$1" >root/proc/sys/kernel/osrelease
    # As a real kernel's package would have done.
    depmod -b root "$1" 2>/dev/null
    expect 0 agent start
    runs "$2"
    holder 77 python
}

make_old_node() { # [OPTION...]
    make_apt_root
    released install "$(tarball old-900.1)" --root root "$@"
    boots "$OLDER" 900.1
}

make_old_apt_node() {
    make_apt_root
    publish "$ALL"/old-900.1/*.deb
    apt install $META
    boots "$OLDER" 900.1
}

@test "its artifacts of every format verify, and its lock builds" {
    local file count=0
    for file in "$ALL"/old-900.1/*.{tar.zst,raw,oci.tar,operator.tar,deb}; do
        expect 0 nvbuild verify "$file"
        count=$((count + 1))
    done
    same $count 8
    expect 0 with_mirror_of "$ALL" nvbuild --lock "$ALL"/old-900.1/*.lock.json --runfile "$ALL/900.1.run"
    cmp "$ALL"/old-900.1/*.lock.json out/*.lock.json
}

@test "its own agent takes a kernel fix, and after an upgrade, a rollback and another fix the earlier driver runs" {
    make_old_node
    update 900.1
    runs 900.1
    boots "$OLDER" 900.1
    update 900.2
    runs 900.1
    boots "$OLDER" 900.2
    agent rollback
    runs 900.2
    boots "$OLDER" 900.1
    update 900.2-fix
    publish_kernel "$KERNEL" 6.12.10-1
    apt dist-upgrade
    same "$(installed 'linux-image-6*')" "linux-image-$OLDER"
    update 900.1-fix
    apt dist-upgrade
    runs 900.1
    boots "$KERNEL" 900.1
    expect 0 nvbuild verify --root root
}

@test "its driver keeps its very files through an install, is there for a rollback, and its nvbuild then refuses the node" {
    local inode
    make_old_node
    inode=$(stat -Lc %i "root/$LIBRARIES/libcuda.so.1")
    expect 0 nvbuild install "$(tarball 900.2)" --root root
    same "$(stat -Lc %i "root/$LIBRARIES/libcuda.so.1")" "$inode"
    runs 900.1
    expect 6 released install "$(tarball old-900.2)" --root root
    said "newer nvbuild"
    boots "$OLDER" 900.2
    agent rollback
    boots "$OLDER" 900.1
    expect 0 nvbuild verify --root root
    expect 0 nvbuild uninstall --root root
    no_output find root/{usr,etc} ! -type d \( -name '*nvidia*' -o -name '*nvbuild*' \)
}

@test "its rollback holds through a kernel fix for both drivers" {
    make_old_node
    update old-900.2
    boots "$OLDER" 900.2
    agent rollback
    boots "$OLDER" 900.1
    nvbuild install "$(tarball 900.2-fix)" --root root
    nvbuild install "$(tarball 900.1-fix)" --root root
    runs 900.1
    has_kernel "$KERNEL"
    boots "$KERNEL" 900.1
    agent rollback --undo
    boots "$KERNEL" 900.2
}

@test "its hold on the kernel gives way to the guard" {
    make_old_node --hold-kernel
    contains "$(dpkg --root=root --get-selections)" hold
    publish_kernel "$KERNEL" 6.12.10-1
    nvbuild install "$(tarball 900.1)" --root root
    apt dist-upgrade
    same "$(installed 'linux-image-6*')" "linux-image-$OLDER"
    nvbuild install "$(tarball 900.1-fix)" --root root
    apt dist-upgrade
    boots "$KERNEL" 900.1
}

@test "apt takes its packages through a kernel fix, an upgrade and a rollback, and purges them without a trace" {
    local inode
    make_old_apt_node
    inode=$(stat -Lc %i "root/$LIBRARIES/libcuda.so.1")
    publish_kernel "$KERNEL" 6.12.10-1
    publish "$ALL"/900.1-fix/*.deb
    apt upgrade --with-new-pkgs
    apt dist-upgrade --autoremove
    same "$(stat -Lc %i "root/$LIBRARIES/libcuda.so.1")" "$inode"
    runs 900.1
    boots "$OLDER" 900.1
    boots "$KERNEL" 900.1
    publish "$ALL"/900.2-fix/*.deb
    apt dist-upgrade --autoremove
    runs 900.1
    boots "$KERNEL" 900.2
    agent rollback
    boots "$KERNEL" 900.1
    expect 0 nvbuild verify --root root
    # apt takes the mark of the old metapackage, which the repository still has, for every version's.
    apt purge --allow-remove-essential '^nvbuild-'
    same "$(find root/{usr,etc,var/lib} \( -name '*nvidia*' -o -name '*nvbuild*' \))" root/etc/nvbuild
}

@test "its packages of the driver that runs can be removed once the new ones are there" {
    make_old_apt_node
    publish "$ALL"/900.2/*.deb
    apt dist-upgrade
    apt purge '^nvbuild-nvidia-900[.]1-'
    runs 900.1
    boots "$OLDER" 900.2
    expect 0 nvbuild verify --root root
}

@test "dnf takes its packages through a kernel fix, and removes them without a trace" {
    local first=6.17.1-300.fc43.$MACHINE second=6.17.5-300.fc43.$MACHINE
    make_lookalikes
    ln -s alike/www www
    use_mirror "file://$PWD/www"
    mkdir old
    (cd old && TOP=$ALL/source make_lookalikes)
    NVBUILD_RECIPES=$PWD/old/alike/recipes NVBUILD_MIRROR=$(TOP=$ALL/source every_mirror_at "file://$PWD/old/alike/www") \
        "$ALL/source/build/nvbuild" --kernel "$first" --runfile "$ALL/900.1.run" --format rpm -o first
    NVBUILD_RECIPES=$PWD/alike/recipes nvbuild --kernel "$second" --runfile "$ALL/900.1.run" --format rpm -o second
    make_dnf_root
    make_rpm coreutils 1
    publish_rpms first/*.rpm rpmbuild/RPMS/*/coreutils-*
    dnf_in install $META
    publish_rpms www/fedora-updates-archive/43/*/kernel-core-6.17.5-* second/*.rpm
    dnf_in upgrade
    same "$(installed_kernels)" "6.17.1 6.17.5"
    same "$(modinfo -b root -k "$second" -F version nvidia)" 900.1
    echo "$first" | install -D /dev/stdin root/proc/sys/kernel/osrelease
    expect 0 nvbuild verify --root root
    dnf_in remove 'nvbuild-*'
    no_output find root/{usr,etc} -name '*nvidia*' -o -name '*nvbuild*'
}
