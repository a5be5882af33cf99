#!/bin/sh
# The steps of `nvbuild image`, in the sandbox. The stage folder holds the system's root, a root with
# the tools, the packages, and the overlay of files. Usage: steps.sh STEP
set -eu
stage=$PWD
kernel=$(cat facts/kernel)

# In the tools' root.
unpack() {
    for package in essential/*.deb; do
        dpkg-deb --fsys-tarfile "$package" | tar -xp --no-same-owner --keep-directory-symlink -C system
    done
}

# In the system's root. There is one user id, so fakeroot remembers the owners until tar or mke2fs stores them.
as_root() { # FUNCTION
    set -- "$1" "$stage"/tools/usr/lib/*/libfakeroot
    exec env FAKEROOTDONTTRYCHOWN=1 PATH="$PATH:$stage/tools/usr/bin" sh tools/usr/bin/fakeroot-sysv \
        --lib "$2/libfakeroot-sysv.so" --faked tools/usr/bin/faked-sysv -- sh steps.sh "$1"
}

install() { as_root install_packages; }
finish() { as_root make_root; }

# It knows nothing of the driver or of the definition's files, so that other images can start from its result.
install_packages() {
    export DEBIAN_FRONTEND=noninteractive INITRD=No
    printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
    chmod 755 /usr/sbin/policy-rc.d
    mkdir -p /var/lib/dpkg idle
    # It takes seconds, and must run again with the driver.
    ln -s /bin/true idle/depmod
    dpkg --install --force-depends essential/*.deb
    apt-get install -y --no-install-recommends -o APT::Sandbox::User=root -o Dpkg::Use-Pty=0 \
        -o DPkg::Path="$stage/idle:/usr/sbin:/usr/bin:/sbin:/bin" "$stage"/packages/*.deb
    rm /usr/sbin/policy-rc.d
    forget_identity
    tar -cf system.tar --numeric-owner --xattrs --xattrs-include=security.capability -b 2048 -C system .
}

# Over the driver, for which it then does what the packages' triggers would have done.
restore_packages() {
    tar -xpf system.tar --numeric-owner --xattrs --xattrs-include=security.capability -b 2048 -C system
    # It is a link to the cache's copy, which no package's hook is to reach.
    rm system.tar
    # ldconfig is static, so fakeroot would not see it replace these, and give their modes to the next files on their inodes.
    rm -f /etc/ld.so.cache /var/cache/ldconfig/aux-cache
    ldconfig
    systemd-sysusers
}

# Beside the OS's containerd, whose unit and runc stay in use.
add_programs() {
    [ ! -e programs/crictl.tar.gz ] || tar -xzf programs/crictl.tar.gz --no-same-owner -C /usr/bin crictl
    [ -e programs/containerd.tar.gz ] || return 0
    tar -xzf programs/containerd.tar.gz --no-same-owner --no-overwrite-dir -C /usr/local
    /usr/local/bin/containerd --version
    mkdir -p /usr/lib/systemd/system/containerd.service.d
    printf '%s\n' "[Service]" ExecStart= ExecStart=/usr/local/bin/containerd \
        >/usr/lib/systemd/system/containerd.service.d/10-nvbuild.conf
}

# The one that kubeadm wants; from another registry, if the definition preloads it from there.
set_pause_image() {
    wanted=$(kubeadm config images list --kubernetes-version "$(kubeadm version -o short)" | grep /pause:)
    preloaded=$(for archive in /usr/share/nvbuild/images/*; do
        tar -xOf "$archive" index.json manifest.json 2>/dev/null || true
    done | tr '"' '\n' | grep -m1 "^[A-Za-z0-9._:/-]*/${wanted##*/}\$") || echo "$wanted" >pause-missing
    sed -i "s|@PAUSE@|${preloaded:-$wanted}|" /etc/containerd/config.toml
}

configure() {
    # kubelet and kubeadm look for CNI plugins here, and a cluster's network adds its own.
    mkdir -p /opt/cni/bin /etc/cni/net.d /etc/kubernetes/manifests /etc/containerd/certs.d
    cp -l /usr/lib/cni/* /opt/cni/bin
    echo "UUID=$(cat facts/uuid) / ext4 defaults,x-systemd.growfs 0 1" >/etc/fstab
    ln -sf ../run/systemd/resolve/stub-resolv.conf /etc/resolv.conf
    add_programs
    tar -cf overlay.tar -C overlay .
    tar -xpf overlay.tar --keep-directory-symlink --no-overwrite-dir -C /
    set_pause_image
    systemctl enable systemd-networkd.service containerd.service kubelet.service nvbuild-images.service
    xargs -r systemctl enable -- <facts/units
    dpkg-query -W -f '${Package}\n' | grep -F -- "-$kernel" | xargs apt-mark hold
    depmod "$kernel"
    rm -f "/boot/initrd.img-$kernel"
}

# What must differ from node to node is made at its first boot.
forget_identity() {
    rm -f /etc/machine-id /var/lib/dbus/machine-id /etc/ssh/ssh_host_* /var/lib/systemd/random-seed \
        /var/lib/systemd/credential.secret /etc/ssl/private/ssl-cert-snakeoil.key
    : >/etc/machine-id
    rm -f /var/cache/apt/*.bin /var/cache/debconf/*-old /var/lib/dpkg/*-old
    find /tmp /var/tmp -mindepth 1 -delete
}

# The root is made where its partition will be, behind the GPT and the EFI system partition.
esp_size=512 root_start=513

make_file_system() {
    # Without fakeroot, which is asked about every file.
    used=$(LD_PRELOAD='' du -sm system | cut -f1)
    echo "$((used + used / 8 + 416))M" >root-size
    mke2fs -q -t ext4 -L root -U "$(cat facts/uuid)" -E offset=$((root_start << 20)) -d system disk.raw "$(cat root-size)"
}

# The status of debugfs says nothing, so the file is read back.
add_initramfs() {
    root="disk.raw?offset=$((root_start << 20))"
    debugfs -w -R "write initrd /boot/initrd.img-$kernel" "$root"
    debugfs -R "cat /boot/initrd.img-$kernel" "$root" | cmp -s - initrd
}

make_root() {
    restore_packages
    configure
    forget_identity
    # Each of these two keeps one core busy for seconds.
    TMPDIR=$stage mkinitramfs -o initrd "$kernel" &
    make_file_system
    wait $!
    # The root has about as much room left as the EFI system partition, which must hold it too.
    add_initramfs && return
    echo "The initramfs has $(du -m initrd | cut -f1) MiB, and does not fit. Remove the package or the hook that makes it so large." >&2
    exit 1
}

# In the tools' root.
boot() {
    PATH=$PATH:/usr/lib/systemd ukify build --linux "system/boot/vmlinuz-$kernel" --initrd initrd \
        --cmdline @facts/cmdline --os-release @system/usr/lib/os-release --uname "$kernel" --output kernel.efi
}

disk() {
    mkdir -p esp/EFI/BOOT partitions
    mv kernel.efi "esp/EFI/BOOT/BOOT$(tr '[:lower:]' '[:upper:]' <facts/efi).EFI"
    printf '%s\n' "[Partition]" Type=esp Format=vfat "CopyFiles=$stage/esp:/" SizeMinBytes=${esp_size}M SizeMaxBytes=${esp_size}M \
        >partitions/10-esp.conf
    printf '%s\n' "[Partition]" Type=root "SizeMinBytes=$(cat root-size)" >partitions/20-root.conf
    TMPDIR=$stage systemd-repart --no-pager --dry-run=no --offline=yes --empty=create --size="$(cat facts/size)" \
        --seed="$(cat facts/uuid)" --definitions=partitions frame.raw
    dd if=frame.raw of=disk.raw bs=1M count=$root_start conv=notrunc,sparse status=none
    # The GPT's second copy.
    last=$(($(stat -c %s frame.raw) / 512 - 33))
    dd if=frame.raw of=disk.raw skip=$last seek=$last conv=notrunc status=none
}

"$1"
