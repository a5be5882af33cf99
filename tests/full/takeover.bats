#!/usr/bin/env bats
# Taking over from Debian's DKMS driver in a VM, and from what NVIDIA's real installer has put into a root, and going back.
# shellcheck source=tests/full/story.bash
source "$BATS_TEST_DIRNAME/story.bash"

# The one that Debian 12 has for DKMS.
DRIVER=535.261.03

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    needs_root
    KERNEL=$(nvbuild list kernels --os debian:12 --kernel-flavor cloud --json | jq -er '[.kernels[] | select(.origin == "bookworm" and (.version | startswith("6.1.")))][-1].release')
    export KERNEL
    nvbuild --kernel "$KERNEL" --driver "$DRIVER" --format deb,tar -o built
}

@test "from what NVIDIA's installer wrote, and back" {
    installer() {
        bwrap --unshare-all --bind root / --dev /dev --proc /proc --bind unpacked /mnt --chdir /mnt --unsetenv TMPDIR --setenv PATH /usr/sbin:/usr/bin \
            ./nvidia-installer --silent --no-kernel-modules --no-x-check --no-nouveau-check --no-nvidia-modprobe --skip-module-unload
    }
    "$TOP/tests/fixtures/make-debian.sh" tar root.tar bookworm
    mkdir root
    tar -xf root.tar -C root
    "$TOP/scripts/debian-unpack.sh" kmod bookworm kmod/bookworm libkmod2/bookworm libssl3/bookworm
    tar -c -C kmod . | tar -x --keep-directory-symlink -C root
    sh "$NVBUILD_CACHE/sha256/$(jq -r '.inputs[] | select(.role == "driver").sha256' "$WORK"/built/*.lock.json)" --extract-only --target unpacked
    installer
    find root -printf '%p %i\n' | sort >before
    expect 3 nvbuild install "$WORK"/built/*.tar.zst --root root
    expect 0 nvbuild install "$WORK"/built/*.tar.zst --root root --replace --dry-run
    said "driver $DRIVER from NVIDIA's installer"
    grep -E '^(found|replace|root) ' <<<"$stderr" | sed 's/^/# /' >&3
    sed -n 's|^remove ||p' <<<"$output" | sort >announced
    find root -printf '%p %i\n' | sort | diff before -
    (cd root && find . ! -type d | cut -c2- | sort) >files
    expect 0 nvbuild install "$WORK"/built/*.tar.zst --root root --replace
    (cd root && find . ! -type d | cut -c2- | sort) | comm -23 files - | diff announced -
    expect 0 nvbuild verify --root root
    contains "$(chroot root ldconfig -p)" libcuda.so.1
    expect 0 nvbuild uninstall --root root
    no_output find root/usr root/etc ! -type d '(' -iname '*nvidia*' -o -name 'libcuda*' -o -name 'libnv*' ')'
    installer
    expect 0 chroot root nvidia-installer --driver-info
    printed "$DRIVER"
}

@test "from Debian's loaded DKMS driver with packages, back, and again with a tarball" {
    cd "$WORK"
    export GNUPGHOME=$WORK/gnupg
    mkdir -m 700 gnupg
    gpg --quiet --batch --passphrase '' --quick-generate-key publisher ed25519 sign never
    nvbuild publish built/*.deb www/drivers --gpg-key publisher --url http://10.0.2.100/drivers
    gpgconf --kill gpg-agent
    ln built/*.tar.zst www/535.tar.zst
    sha256 www/535.tar.zst >www/535.sha256
    make_overlay "$KERNEL"
    # The stand-in GPU never starts, so nvidia-smi finds none.
    echo health=off | install -D -m 644 /dev/stdin overlay/etc/nvbuild/node.conf
    mkdir www/debian
    DKMS_ARCHIVES=$PWD/www/debian "$TOP/tests/fixtures/make-debian.sh" disk disk.raw bookworm overlay
    (cd www/debian && apt-ftparchive packages . >Packages)
    cd "$BATS_TEST_TMPDIR"
    tell takeover
    same "$output" "DKMS: $DRIVER loaded, dkms modules, 2 firmware files, No devices were found
after apt-get and autoremove: $DRIVER loaded, nvidia modules, 2 firmware files, No devices were found
after the reboot: ready, kubelet active, persistenced loaded, 0 other drivers
back with DKMS: $DRIVER loaded, dkms modules, 2 firmware files, No devices were found
after nvbuild-node and autoremove: $DRIVER loaded, nvidia modules, 2 firmware files, No devices were found
after another reboot: ready, kubelet active, persistenced loaded, 0 other drivers
after uninstall: 0 diversions, 0 files"
}
