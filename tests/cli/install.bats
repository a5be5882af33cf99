#!/usr/bin/env bats
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    build -o old --profile full
    "$TOP/tests/fixtures/make-runfile.sh" "$PWD/new.run" 901.1
    nvbuild --kernel 6.12 --runfile new.run -o new
}

setup() {
    enter "$BATS_TEST_TMPDIR"
    OLD=$(echo "$BATS_FILE_TMPDIR"/old/*.tar.zst) NEW=$(echo "$BATS_FILE_TMPDIR"/new/*.tar.zst)
    make_root root
}

listing() { find "$1" -path '*/var/cache' -prune -o -printf '%P %y %m %l\n' | sort; }

has_package() { # NAME [SELECTION]
    printf '%s\n' "Package: $1" "Status: ${2:-install} ok installed" "Architecture: $ARCH" "Version: 1" \
        "Maintainer: none" "Description: test" "" >>root/var/lib/dpkg/status
}

@test "after an unprivileged install, modinfo and the linker find the driver, and the unit is enabled" {
    as_user 65534
    [ "${#AS_USER[@]}" -eq 0 ] || chown -R 65534 root
    expect 0 "${AS_USER[@]}" nvbuild install "$NEW" --root root
    same "$(modinfo -b root -k "$KERNEL" -F version nvidia)" 901.1
    contains "$(ldconfig -p -C root/etc/ld.so.cache)" libcuda.so.1
    same "$(readlink root/lib root/etc/systemd/system/multi-user.target.wants/nvidia-start.service | xargs)" \
        "usr/lib /usr/lib/systemd/system/nvidia-start.service"
    contains "$(modprobe -c -S none -C root/usr/lib/modprobe.d)" "blacklist nouveau" "blacklist nova_core"
    expect 0 "${AS_USER[@]}" nvbuild install "$NEW" --root root --json
    json_is '[.written, .removed]' '[0,0]'
}

@test "an upgrade leaves no stale path, and uninstall leaves the root as it was" {
    listing root >pristine
    make_root fresh
    nvbuild install "$NEW" --root fresh
    nvbuild install "$OLD" --root root
    nvbuild install "$NEW" --root root
    diff <(listing fresh | grep -v ^usr/lib/nvbuild/drivers/) <(listing root | grep -v ^usr/lib/nvbuild/drivers/)
    expect 0 nvbuild uninstall --root root
    listing root | diff pristine -
    lacks "$(cat root/usr/lib/modules/*/modules.dep)$(ldconfig -p -C root/etc/ld.so.cache)" nvidia
    expect 0 nvbuild uninstall --root root
}

@test "a root that does not fit is refused, and left alone" {
    refused() {
        listing root >before
        expect 3 nvbuild install "$NEW" --root root
        said "$@"
        listing root | diff before -
        rm -r root
        make_root root
    }
    sed -i s/13/12/ root/usr/lib/os-release
    refused "holds debian:12, and the artifact is for debian:13"
    printf '\x15\x00' | dd of=root/usr/bin/sh bs=1 seek=18 conv=notrunc status=none
    refused "is not an $MACHINE system"
    rm root/lib
    mkdir root/lib
    refused usrmerge
    package_has root libcuda1:amd64 /usr/lib/x86_64-linux-gnu/nvidia/current/libcuda.so.550.163.01
    refused "apt-get purge libcuda1\`"
    install -D /dev/null root/usr/src/nvidia-open-580.95.05/dkms.conf
    refused "Remove /usr/src/nvidia-open-580.95.05/dkms.conf"
    echo other >root/usr/bin/nvidia-smi
    refused "nvidia-smi exists, and nvbuild did not install it"
    expect 6 nvbuild install "$NEW" --root root --cert "$FIXTURES/other.crt"
    [ ! -e root/var/lib/nvbuild ]
    expect 2 nvbuild install "$NEW"
}

@test "a link in the root cannot send files out of it" {
    mkdir outside
    ln -s "$PWD/outside" root/usr/share
    expect 6 nvbuild install "$NEW" --root root
    no_output ls -A outside
}

@test "tools and libraries are regular files, as the DRA driver and the toolkit need, and follow the driver in use" {
    local artifact
    for artifact in "$OLD" "$NEW"; do
        nvbuild install "$artifact" --root root
        same "$(find root/usr/bin -maxdepth 1 -type f -name nvidia-smi)" root/usr/bin/nvidia-smi
        cmp root/usr/{,lib/nvbuild/current/usr/}bin/nvidia-smi
        same "$(find root/usr/lib/*-linux-gnu -name '*.so*' -exec realpath {} + | grep -c /nvbuild/)" 0
        [ "root/$LIBRARIES/libcuda.so.1" -ef "root/usr/lib/nvbuild/current/$LIBRARIES/libcuda.so.1" ]
        nvbuild verify --root root
    done
}

@test "packages that are named like a driver, and hold none, stop no install" {
    package_has root nvidia-kernel-defaults /etc/sysctl.d/20-nvidia-defaults.conf
    package_has root nvidia-driver-local-repo-debian13-580.95.05 /var/nvidia-driver-local-repo-debian13-580.95.05/nvidia-smi_580.95.05-1_amd64.deb
    package_has root cuda-compat-13-0 /usr/local/cuda-13.0/compat/libcuda.so.580.95.05
    package_has root nvidia-fs-dkms /usr/src/nvidia-fs-2.26.6/dkms.conf
    package_has root nvidia-modprobe /usr/bin/nvidia-modprobe
    echo theirs >root/usr/bin/nvidia-modprobe
    expect 0 nvbuild install "$NEW" --root root
    nvbuild uninstall --root root
    same "$(cat root/usr/bin/nvidia-modprobe)" theirs
}

@test "for an offline root, the initramfs and SELinux commands are printed" {
    touch root/usr/sbin/update-initramfs
    echo SELINUX=enforcing | install -D /dev/stdin root/etc/selinux/config
    expect 0 nvbuild install "$NEW" --root root
    said "chroot $PWD/root update-initramfs -u -k all" "chroot $PWD/root setfiles"
}

@test "libselinux labels each stored file as its usual place, and only what was written is relabeled" {
    local contexts=root/etc/selinux/targeted/contexts/files/file_contexts path stored
    label() { selabel_lookup -b file -f $contexts -k "/$1" | cut -d: -f4; }
    printf '%s system_u:object_r:%s_t:s0\n' '/.*' default '/etc(/.*)?' etc '/usr(/.*)?' usr '/usr/bin(/.*)?' bin '/usr/lib(/.*)?' lib \
        '/usr/lib/modules(/.*)?' modules_object '/usr/lib/systemd/system(/.*)?' systemd_unit_file | install -D /dev/stdin $contexts
    printf 'SELINUX=enforcing\nSELINUXTYPE=targeted\n' >root/etc/selinux/config
    echo "/srv/web /var/www" >$contexts.subs
    mkdir -p root/var/lib/kubelet/pods
    build --modules both
    nvbuild install "$NEW" --root root
    expect 0 nvbuild install out/*.tar.zst --root root
    said "setfiles -i -f /var/lib/nvbuild/written /${contexts#root/}"
    while read -r stored; do
        path=${stored#usr/lib/nvbuild/drivers/*/}
        same "$path $(label "$stored")" "$path $(label "${path/lib\/nvbuild\/modules/lib/modules}")"
        grep -qx "/$stored" root/var/lib/nvbuild/written
    done < <(cd root && find usr/lib/nvbuild/drivers -type f)
    no_match -x '/usr\|/etc\|/usr/bin\|/usr/bin/sh\|/var/lib/kubelet.*' root/var/lib/nvbuild/written
    nvbuild uninstall --root root
    same "$(cat $contexts.subs)" "/srv/web /var/www"
    [ ! -e root/var/lib/nvbuild ]
}

@test "the holds of an earlier release give way to the kernel guard, and the user's own stay" {
    selections() { dpkg --root=root --get-selections | xargs; }
    has_package linux-image-cloud hold
    has_package linux-image-old hold
    mkdir root/etc/apt
    echo '{"format": "nvbuild-install", "version": 1, "held_packages": ["linux-image-cloud"]}' | install -D /dev/stdin root/var/lib/nvbuild/installed.json
    nvbuild install "$NEW" --root root --hold-kernel
    same "$(selections)" "linux-image-cloud install linux-image-old hold"
}

@test "on the running host, the initramfs is rebuilt and the next step is named" {
    needs_root
    grep -qx 'ID=debian' /etc/os-release || skip "needs a Debian host"
    nvbuild --kernel 6.12 --driver 900
    cat >inside.sh <<END
. "$TOP/tests/fixtures/throwaway-host.sh"
cp out/*.tar.zst host/artifact
cp "$FIXTURES/bin/nvbuild-release" host/nvbuild
cp --remove-destination root/usr/lib/os-release host/etc/os-release
: >host/var/lib/dpkg/status
printf '#!/bin/sh\necho "\$*" >/rebuilt\n' | install /dev/stdin host/usr/sbin/update-initramfs
chroot host env -u TMPDIR -u NVBUILD_CERT /nvbuild install /artifact --root /
cat host/rebuilt
rm host/rebuilt
chroot host env -u TMPDIR -u NVBUILD_CERT /nvbuild install /artifact --root /
[ ! -e host/rebuilt ]
chroot host ldconfig -p | grep -o libnvidia-ml.so.1 | head -n 1
END
    expect 0 unshare --mount sh -e inside.sh
    same "$output" $'-u -k all\nlibnvidia-ml.so.1'
    said "to finish, run: systemctl restart nvidia-start"
}
