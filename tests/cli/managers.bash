# The real apt and dnf, on scratch roots with repositories of their own.

OLDER=6.12.9+deb13-$ARCH

publish() { # DEB...
    mkdir -p repository
    cp "$@" repository
    (cd repository && apt-ftparchive packages . >Packages 2>/dev/null)
    apt update
}

apt() { PATH=/usr/sbin:$PATH APT_CONFIG=$PWD/apt.conf DPKG_ROOT=$PWD/root DPKG_ADMINDIR=$PWD/root/var/lib/dpkg apt-get -qq -y "$@"; }
installed() { dpkg-query --root=root -W -f '${db:Status-Status} ${Package}\n' "$1" | sed -n 's/^installed //p' | xargs; }

make_kernel_packages() { # RELEASE VERSION
    install -D /dev/null "image-$1/usr/lib/modules/$1/modules.order"
    make_package_at "image-$1" "linux-image-$1" "$2" kmod
    make_package_at "meta-$1" "linux-image-$ARCH" "$2" "linux-image-$1"
}

publish_kernel() { # RELEASE VERSION
    make_kernel_packages "$@"
    publish "image-$1.deb" "meta-$1.deb"
}

make_package_at() { # FOLDER NAME VERSION [DEPENDS]
    mkdir -p "$1/DEBIAN"
    printf '%s\n' "Package: $2" "Version: $3" "Architecture: $ARCH" ${4:+"Depends: $4"} "Maintainer: none" "Description: test" >"$1/DEBIAN/control"
    dpkg-deb --root-owner-group -b "$1" "$1.deb" >/dev/null
}

# With the kernel OLDER, and no driver. The scripts run outside the root, which $DPKG_ROOT names.
make_apt_root() {
    local name
    make_bare_node
    rm -r "root/usr/lib/modules/$KERNEL"
    echo "$OLDER" >root/proc/sys/kernel/osrelease
    mkdir -p root/{etc/apt/{apt.conf,preferences}.d,var/{lib/apt/lists,cache/apt/archives}/partial,var/log/apt}
    echo "deb [trusted=yes] file:$PWD/repository ./" >root/etc/apt/sources.list
    cp /etc/apt/apt.conf.d/01autoremove root/etc/apt/apt.conf.d
    printf '%s\n' "Dir \"$PWD/root\";" "Dir::State::status \"$PWD/root/var/lib/dpkg/status\";" 'APT::Sandbox::User "root";' \
        "DPkg::Options { \"--root=$PWD/root\"; \"--force-script-chrootless\"; \"--log=/dev/null\"; };" 'Dpkg::Use-Pty "0";' >apt.conf
    for name in kmod libc6 nvidia-driver; do make_package_at "$name" "$name" 1; done
    publish kmod.deb libc6.deb nvidia-driver.deb
    publish_kernel "$OLDER" 6.12.9-1
    apt install "linux-image-$ARCH" libc6
}

# Makes ./alike, the look-alikes of other distributions, with the stand-in toolchain.
make_lookalikes() {
    local deb headers=toolchain/usr/src/linux-headers-$KERNEL
    mkdir -p toolchain/usr/{lib,lib64}
    ln -s usr/lib usr/lib64 toolchain
    for deb in "$FIXTURES"/www/debian/pool/bookworm/[!l]*.deb "$FIXTURES"/www/debian/pool/bookworm/libc6_* \
        "$FIXTURES"/www/debian-security/pool/*/linux-headers-*; do
        dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C toolchain
    done
    cp -r "$headers-common"/. "$headers"
    mv toolchain/usr/bin/{gcc,host-gcc}
    sed 's/exec gcc/exec host-gcc/' toolchain/usr/bin/gcc-99 | install /dev/stdin toolchain/usr/bin/gcc
    rm toolchain/usr/bin/gcc-99
    "$TOP/tests/fixtures/make-lookalikes.sh" "$PWD/alike" toolchain "$headers"
}

dnf_in() {
    TMPDIR=/var/tmp dnf -q -y --installroot "$PWD/root" -c "$PWD/root/etc/dnf/dnf.conf" --releasever 43 --nogpgcheck --refresh \
        --setopt=reposdir= --setopt=pluginpath="$PWD/root/usr/lib/python3/site-packages/dnf-plugins" \
        --repofrompath "test,$PWD/repository" "$@"
}

publish_rpms() { mkdir -p repository && cp "$@" repository && createrepo_c --quiet --no-database repository; }
installed_kernels() { rpm --root "$PWD/root" -q --qf '%{version}\n' kernel-core | sort | xargs; }

make_rpm() { # NAME VERSION
    printf '%s\n' "Name: $1" "Version: $2" "Release: 1" "Summary: test" "License: MIT" "Provides: /bin/sh" %description %files >test.spec
    rpmbuild --quiet -bb -D "_topdir $PWD/rpmbuild" -D "_tmppath $TMPDIR" test.spec
}

# With best=True, as the Red Hat family has it, and no package.
make_bare_dnf_root() {
    needs_root
    make_root root fedora 43
    rm -r root/var/lib/dpkg "root/usr/lib/modules/$KERNEL"
    give_programs root sh depmod ldconfig sha256sum
    install -D /dev/null root/usr/bin/dnf
    mkdir -p root/usr/lib/python3/site-packages/dnf
    printf '[main]\nbest=True\ninstallonly_limit=0\nclean_requirements_on_remove=False' | install -D -m 600 /dev/stdin root/etc/dnf/dnf.conf
    make_rpm kmod 1
    make_rpm nvidia-driver 1
}

make_dnf_root() {
    make_bare_dnf_root
    publish_rpms rpmbuild/RPMS/*/*.rpm www/fedora/releases/43/Everything/*/os/Packages/k/kernel-core-*
    dnf_in install kernel-core kmod
}
