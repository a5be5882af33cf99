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

# In the system's root. There is one user id, so fakeroot remembers the owners until mke2fs stores them.
install() {
    set -- "$stage"/tools/usr/lib/*/libfakeroot
    exec env FAKEROOTDONTTRYCHOWN=1 PATH="$PATH:$stage/tools/usr/bin" sh tools/usr/bin/fakeroot-sysv \
        --lib "$1/libfakeroot-sysv.so" --faked tools/usr/bin/faked-sysv -- sh steps.sh as_root
}

install_packages() {
    export DEBIAN_FRONTEND=noninteractive INITRD=No
    printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
    chmod 755 /usr/sbin/policy-rc.d
    mkdir -p /var/lib/dpkg
    dpkg --install --force-depends --force-unsafe-io essential/*.deb
    apt-get install -y --no-install-recommends -o APT::Sandbox::User=root -o Dpkg::Use-Pty=0 \
        -o Dpkg::Options::=--force-unsafe-io "$stage"/packages/*.deb
    rm /usr/sbin/policy-rc.d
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
    update-initramfs -c -k "$kernel"
}

# What must differ from node to node is made at its first boot.
forget_identity() {
    rm -f /etc/machine-id /var/lib/dbus/machine-id /etc/ssh/ssh_host_* /var/lib/systemd/random-seed \
        /var/lib/systemd/credential.secret /etc/ssl/private/ssl-cert-snakeoil.key
    : >/etc/machine-id
    rm -f /var/cache/apt/*.bin /var/cache/debconf/*-old /var/lib/dpkg/*-old
    find /tmp /var/tmp -mindepth 1 -delete
}

as_root() {
    install_packages
    configure
    forget_identity
    used=$(du -sm system | cut -f1)
    mke2fs -q -t ext4 -L root -U "$(cat facts/uuid)" -d system root.ext4 "$((used + used / 8 + 384))M"
}

# In the tools' root.
boot() {
    PATH=$PATH:/usr/lib/systemd ukify build --linux "system/boot/vmlinuz-$kernel" --initrd "system/boot/initrd.img-$kernel" \
        --cmdline @facts/cmdline --os-release @system/usr/lib/os-release --uname "$kernel" --output kernel.efi
}

disk() {
    mkdir -p esp/EFI/BOOT partitions
    mv kernel.efi "esp/EFI/BOOT/BOOT$(tr '[:lower:]' '[:upper:]' <facts/efi).EFI"
    printf '%s\n' "[Partition]" Type=esp Format=vfat "CopyFiles=$stage/esp:/" SizeMinBytes=512M SizeMaxBytes=512M \
        >partitions/10-esp.conf
    printf '%s\n' "[Partition]" Type=root "CopyBlocks=$stage/root.ext4" >partitions/20-root.conf
    TMPDIR=$stage systemd-repart --no-pager --dry-run=no --offline=yes --empty=create --size="$(cat facts/size)" \
        --seed="$(cat facts/uuid)" --definitions=partitions disk.raw
}

"$1"
