#!/usr/bin/env bats
# Taking over from another driver on scratch roots, with the real dpkg, apt and rpm. tests/full has the real drivers.
# shellcheck source=tests/cli/updates.bash
source "$BATS_TEST_DIRNAME/updates.bash"
# shellcheck source=tests/cli/managers.bash
source "$BATS_TEST_DIRNAME/managers.bash"

META=nvbuild-nvidia-900-open-general FIRMWARE=lib/firmware/nvidia/$DRIVER/gsp_tu10x.bin

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    nvbuild-release --kernel 6.12.9 --driver "$DRIVER" --format deb,tar
    TARBALL=$(echo "$PWD"/out/*.tar.zst)
    export TARBALL
}

put() { echo theirs | install -D /dev/stdin "$1"; }
listing() { find root -path root/usr/lib -prune -o -printf '%p %i\n' && find root/usr/lib -mindepth 1 -printf '%p %i\n'; }
is_loaded() { echo "$1" | install -D -m 644 /dev/stdin root/sys/module/nvidia/version; }

# With the log that nvidia-installer's backup.c writes, and the modules that its --dkms has built.
has_runfile() { # VERSION
    local path
    mkdir -p root/var/lib/{nvidia,dkms/nvidia/"$1"}
    printf '%s\n' "1.0-${1//./} ($1)" "NVIDIA Accelerated Graphics Driver for Linux-$MACHINE" >root/var/lib/nvidia/log
    for path in usr/bin/nvidia-{smi,installer} "$LIBRARIES"/{libcuda,libnvidia-glcore}.so."$1" "$LIBRARIES/libGL.so.1.7.0" "lib/firmware/nvidia/$1/gsp_tu10x.bin"; do
        put "root/$path"
        printf '%s\n' "1: /$path" 1234 >>root/var/lib/nvidia/log
    done
    ln -s "libcuda.so.$1" "root/$LIBRARIES/libcuda.so.1"
    ln -s "libnvidia-glcore.so.$1" "root/$LIBRARIES/libnvidia-glcore.so.1"
    ln -s nvidia-installer root/usr/bin/nvidia-uninstall
    printf '%s\n' "0: /$LIBRARIES/libcuda.so.1" "libcuda.so.$1" "1: /../../nvidia-outside" 1 >>root/var/lib/nvidia/log
    for path in "usr/src/nvidia-$1"/{dkms.conf,patched.c} "usr/lib/modules/$OLDER/updates/dkms"/{nvidia,nvidia-uvm,nvidia-fs}.ko; do put "root/$path"; done
}

is_ours_alone() {
    offers "$DRIVER"
    expect 0 nvbuild verify --root root
    same "$(cd root && grep -rlx theirs usr | sed 's|.*/||' | LC_ALL=C sort | xargs)" "dkms.conf.before-nvbuild libGL.so.1.7.0 nvidia-fs.ko patched.c"
    [ ! -e root/var/lib/dkms/nvidia ]
    expect 0 node start
    lacks "$(node doctor || true)" other-driver "also has"
}

# As Debian splits them: the firmware is a package of its own, and lies below /lib.
has_debians_driver() {
    put "libcuda1/$LIBRARIES/nvidia/current/libcuda.so.$DRIVER"
    put "firmware/$FIRMWARE"
    # This stays in dpkg's list of the package after its removal, and is no driver.
    put libcuda1/etc/init.d/nvidia-persistenced
    echo /etc/init.d/nvidia-persistenced | install -D -m 644 /dev/stdin libcuda1/DEBIAN/conffiles
    make_package_at libcuda1 libcuda1 1 firmware-nvidia-gsp
    make_package_at firmware firmware-nvidia-gsp 1
    publish libcuda1.deb firmware.deb
    apt install libcuda1
}

@test "a dry run says what is there and what would go, and --replace does just that to a runfile's driver" {
    make_apt_root
    has_runfile 550.54.15
    touch nvidia-outside
    listing >before
    expect 3 nvbuild install "$TARBALL" --root root --dry-run --json
    said "driver 550.54.15 from NVIDIA's installer" "driver 550.54.15 in DKMS, from /usr/src/nvidia-550.54.15, built for $OLDER" --replace
    json_is '[.other_drivers[] | [.kind, .version]]' '[["runfile","550.54.15"],["dkms","550.54.15"]]'
    expect 0 node update "$TARBALL" "$(sha256 "$TARBALL")" --replace --dry-run
    sed -n 's/^remove /root/p' <<<"$output" | sort >announced
    listing | diff before -
    find root ! -type d | sort >files
    expect 0 nvbuild install "$TARBALL" --root root --replace
    find root ! -type d | sort | comm -23 files - | diff announced -
    [ -e nvidia-outside ]
    is_ours_alone
    expect 0 nvbuild install "$TARBALL" --root root --json
    json_is '[.changed, .other_drivers]' '[false,[]]'
}

@test "a loaded driver is taken over by its own version, with only the tarball, and by another only with --force" {
    make_apt_root
    has_runfile "$DRIVER"
    is_loaded "$DRIVER"
    tar --zstd -xf "$TARBALL" usr/bin/nvbuild-node
    expect 0 usr/bin/nvbuild-node update "$TARBALL" "$(sha256 "$TARBALL")" --replace --root root
    same "$(calls rmmod)$(calls insmod)" ""
    offers "$DRIVER"
    expect 0 root/usr/bin/nvbuild-node uninstall --root root
    no_output find root/usr root/etc -name 'nvbuild*' ! -path root/etc/nvbuild
    rm -r root/usr/src
    has_runfile 550.54.15
    is_loaded 550.54.15
    expect 3 nvbuild install "$TARBALL" --root root --replace
    said "driver 550.54.15 is loaded" "Nothing was changed"
    publish "$BATS_FILE_TMPDIR"/out/*.deb
    expect 100 apt install "$META"
    said "Take over with packages of 550.54.15"
    same "$(cat "root/$LIBRARIES/libcuda.so.1")" theirs
    expect 0 nvbuild install "$TARBALL" --root root --replace --force
}

@test "the packages take over from a runfile's driver" {
    make_apt_root
    has_runfile 550.54.15
    publish "$BATS_FILE_TMPDIR"/out/*.deb
    apt install "$META"
    is_ours_alone
}

@test "after the packages have replaced Debian's, autoremove takes none of their files, and going back returns Debian's" {
    make_apt_root
    has_debians_driver
    # An earlier removal has left its mark.
    install -D /dev/null root/var/lib/systemd/deb-systemd-helper-masked/nvidia-persistenced.service
    mkdir -p root/etc/systemd/system
    ln -s /dev/null root/etc/systemd/system/nvidia-persistenced.service
    publish "$BATS_FILE_TMPDIR"/out/*.deb
    expect 0 apt install "$META"
    never_said "is not nvbuild's" "found "
    [ ! -L root/etc/systemd/system/nvidia-persistenced.service ]
    apt install libcuda1
    same "$(cat "root/$FIRMWARE") $(installed 'nvbuild-*')" "theirs "
    no_output dpkg-divert --admindir root/var/lib/dpkg --list
    apt install "$META"
    apt-mark -c apt.conf auto firmware-nvidia-gsp
    apt autoremove
    same "$(installed 'firmware-*')" ""
    expect 0 nvbuild verify --root root
}

@test "start puts back a file that another package has taken along" {
    make_apt_root
    nvbuild install "$TARBALL" --root root
    rm "root/$FIRMWARE" root/usr/bin/nvidia-smi
    expect 0 node start
    expect 0 nvbuild verify --root root
}

@test "a root that does not run keeps its packages, and the Operator's driver is named and left alone" {
    make_apt_root
    put root/run/nvidia/driver/usr/bin/nvidia-smi
    is_loaded 550.54.15
    expect 0 nvbuild install "$TARBALL" --root root --dry-run --json
    said "driver 550.54.15 from the GPU Operator" gpu.deploy.driver=false
    json_is '.other_drivers[].kind' operator
    has_debians_driver
    expect 3 nvbuild install "$TARBALL" --root root --replace
    said "driver $DRIVER in the packages libcuda1" "apt-get purge libcuda1" chroot
}

# Runs a script in a throwaway copy of this host, whose packages are only those that it installs.
on_live_host() { # SCRIPT
    cat >inside.sh <<END
. "$TOP/tests/fixtures/throwaway-host.sh"
mkdir host/given
cp "$TARBALL" "$FIXTURES/bin/nvbuild-release" ./*.deb host/given 2>/dev/null || cp rpmbuild/RPMS/*/* host/given
printf 'ID=debian\nVERSION_ID=13\n' >release && cp --remove-destination release host/etc/os-release
rm -rf host/var/lib/dpkg host/usr/sbin/update-initramfs
chroot host env -i -C /given PATH=/usr/sbin:/usr/bin HOME=/root sh -ec "\$1"
END
    unshare --mount sh -e inside.sh "$1"
}

@test "on a running host, --replace purges the driver's packages, and none of the user's" {
    put "libcuda1/$LIBRARIES/nvidia/current/libcuda.so.$DRIVER"
    make_package_at libcuda1 libcuda1 1
    make_package_at nvidia-driver nvidia-driver 1 libcuda1
    make_package_at trainer trainer 1 libcuda1
    expect 0 on_live_host 'mkdir -p /var/lib/dpkg/info /var/lib/dpkg/updates; : >/var/lib/dpkg/status; dpkg -i *.deb >&2
        ./nvbuild-release install *.zst --root / --replace || echo refused
        dpkg -P trainer >&2
        ./nvbuild-release install *.zst --root / --replace --dry-run --json | jq -c ".removed_packages | sort"; dpkg-query -W | wc -l
        ./nvbuild-release install *.zst --root / --replace; dpkg-query -W | wc -l'
    same "$(xargs <<<"$output")" "refused [libcuda1,nvidia-driver] 2 0"
    said "would go with it: trainer" "these packages go: "
}

@test "likewise with rpm" {
    spec() { printf '%s\n' "Name: $1" "Version: 1" "Release: 1" "Summary: test" "License: MIT" "AutoReq: no" "$2" %description "${@:3}" >test.spec &&
        rpmbuild --quiet -bb -D "_topdir $PWD/rpmbuild" -D "_tmppath $TMPDIR" test.spec; }
    spec nvidia-driver-cuda "" %install "install -D /dev/null %{buildroot}/usr/bin/nvidia-smi" %files /usr/bin/nvidia-smi
    spec cuda-drivers "Requires: nvidia-driver-cuda" %files
    spec trainer "Requires: cuda-drivers" %files
    expect 0 on_live_host 'mkdir -p /var/lib/rpm; echo "%_dbpath /var/lib/rpm" >/root/.rpmmacros; rpm --force-debian -i *.rpm
        ./nvbuild-release install *.zst --root / --replace || echo refused
        rpm --force-debian -e trainer
        ./nvbuild-release install *.zst --root / --replace; rpm -qa | wc -l'
    same "$(xargs <<<"$output")" "refused 0"
    said "would go with it: trainer-1-1"
}
