#!/usr/bin/env bats
# Debian 12 in a VM with a stand-in GPU, through real updates of its kernel and of the real driver.
# shellcheck source=tests/real.bash
source "$BATS_TEST_DIRNAME/../real.bash"

OLD_DRIVER=535.274.02

kernel_in() { # SUITE [PLACE]
    nvbuild list kernels --os debian:12 --kernel-flavor cloud --json |
        jq -er --arg suite "$1" "[.kernels[] | select(.origin == \$suite and (.version | startswith(\"6.1.\")))][${2:--1}].release"
}

download_kernel() { # FOLDER
    local apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$PWD/lists"
        -o "Dir::Cache=$PWD/lists" -o Dir::State::status=/dev/null -o APT::Sandbox::User=root)
    # shellcheck disable=SC2016 # apt expands it
    echo "deb $(apt-get indextargets --format '$(REPO_URI)' "Label: Debian-Security" | sed -n 1p) bookworm-security main" >sources.list
    mkdir -p lists/partial "$1"
    "${apt[@]}" update
    (cd "$1" && "${apt[@]}" download linux-image-cloud-amd64 "linux-image-$BETWEEN" "linux-image-$SECOND")
}

# As docs/packages.md does it.
publish() { # FOLDER DEB...
    local file
    mkdir -p "www/$1"
    # A part that has not changed has the same name.
    for file in "${@:2}"; do ln -f "$file" "www/$1"; done
    (cd "www/$1" && apt-ftparchive packages . >Packages && apt-ftparchive release . | gpg --batch --clearsign >../InRelease && mv ../InRelease .)
}

make_overlay() {
    local kernel units=overlay/etc/systemd/system
    mkdir -p stand-in $units/{multi-user,sysinit}.target.wants overlay/etc/{apt/keyrings,initramfs-tools/conf.d}
    cp "$TOP/builder/vm/stand-in.c" stand-in
    echo "obj-m := stand-in.o" >stand-in/Kbuild
    "$TOP/tests/fixtures/make-runfile.sh" "$PWD/tiny.run" 900.10.01 zstd "$TOP/tests/fixtures/real-kbuild.sh"
    nvbuild --kernel "$FIRST" --kernel "$BETWEEN" --kernel "$SECOND" --runfile tiny.run --extra-module stand-in -o tiny
    unpack tiny/*.tar.zst tiny
    for kernel in "$FIRST" "$BETWEEN" "$SECOND"; do plain_module tiny/usr/lib/modules/"$kernel"/updates/nvidia/stand-in.ko* >"overlay/etc/$kernel.ko"; done
    gpg --export >overlay/etc/apt/keyrings/drivers.gpg
    cp "$TOP/tests/fixtures/vm-updates.sh" overlay/etc
    # A small initramfs, as an emulated processor makes it.
    echo MODULES=list >overlay/etc/initramfs-tools/conf.d/small
    printf '%s\n' virtio_pci virtio_blk >overlay/etc/initramfs-tools/modules
    printf '%s\n' "[Unit]" DefaultDependencies=no "Before=sysinit.target systemd-udev-trigger.service" \
        "[Service]" Type=oneshot "ExecStart=insmod /etc/%v.ko" >$units/gpus.service
    printf '%s\n' "[Service]" "ExecStart=sleep infinity" >$units/kubelet.service
    printf '%s\n' "[Unit]" Wants=network-online.target "After=network-online.target kubelet.service" \
        "[Service]" "ExecStart=sh /etc/vm-updates.sh" StandardOutput=journal+console >$units/story.service
    # It would hang up the console.
    ln -s /dev/null $units/serial-getty@ttyS0.service
    ln -s ../gpus.service $units/sysinit.target.wants
    ln -s ../{kubelet,story}.service $units/multi-user.target.wants
}

# Each folder has what the one before has.
publish_for_migration() {
    build_release 03b0ab5
    NVBUILD_MIRROR="$(TOP=$PWD/source every_mirror_at "$NOWHERE" | grep -Ev '^debian(-security)?=') $TEST_MIRRORS" \
        source/build/nvbuild --kernel "$FIRST" --driver "$OLD_DRIVER" --format deb -o released
    nvbuild --kernel "$BETWEEN" --driver "$OLD_DRIVER" --format deb -o 535-between
    nvbuild --kernel "$BETWEEN" --driver "$DRIVER" --format deb -o 550-between
    nvbuild --kernel "$SECOND" --driver "$OLD_DRIVER" --format deb -o 535-second
    publish released released/*.deb
    publish fix www/released/*.deb {535,550}-between/*.deb kernel/linux-image-"$BETWEEN"_*.deb
    publish rejected-fix www/fix/*.deb second/*.deb kernel/*.deb
    publish last-fix www/rejected-fix/*.deb 535-second/*.deb
}

# The VM starts with the kernel of the last point release, and the security archive has newer ones.
setup_file() {
    local version
    enter "$BATS_FILE_TMPDIR"
    needs_root
    FIRST=$(kernel_in bookworm)
    BETWEEN=$(kernel_in bookworm-security -2)
    SECOND=$(kernel_in bookworm-security)
    export FIRST BETWEEN SECOND GNUPGHOME=$WORK/gnupg
    mkdir -m 700 gnupg
    gpg --quiet --batch --passphrase '' --quick-generate-key publisher ed25519 sign never
    make_overlay
    "$TOP/tests/fixtures/make-debian.sh" disk disk.raw bookworm overlay
    nvbuild --kernel "$FIRST" --driver "$DRIVER" --format deb,tar -o 550
    nvbuild --kernel "$SECOND" --driver "$DRIVER" --format deb -o second
    nvbuild --kernel "$FIRST" --driver "$OLD_DRIVER" -o 535
    download_kernel kernel
    publish first 550/*.deb
    publish new-kernel 550/*.deb kernel/*.deb
    publish new-modules 550/*.deb kernel/*.deb second/*.deb
    publish_for_migration
    gpgconf --kill gpg-agent
    for version in 535 550; do
        ln $version/*.tar.zst www/$version.tar.zst
        sha256 www/$version.tar.zst >www/$version.sha256
    done
}

# Each boot is a cold one, as the emulated firmware now and then hangs after a reset.
boot_once() { # STORY
    timeout 1200 qemu-system-x86_64 -nodefaults -no-reboot -display none -machine q35 -cpu max -smp 2 -m 2048 \
        -smbios "type=1,serial=$1" -bios /usr/share/ovmf/OVMF.fd -chardev file,id=console,path=console,append=on \
        -serial chardev:console -drive if=virtio,format=raw,cache=unsafe,file=disk.raw \
        -device secondary-vga -device virtio-rng-pci -device virtio-net-pci,netdev=net,romfile= \
        -netdev "user,id=net,restrict=on,guestfwd=tcp:10.0.2.100:80-cmd:busybox nc 127.0.0.1 $(cat server/port)"
}

# Boots the VM until the story ends, and sets $output to what it saw.
tell() { # STORY
    mkdir server
    python3 "$TOP/tests/tools/server.py" "$WORK/www" server >server/log 2>&1 3>&- &
    echo $! >>started
    eventually test -s server/port
    cp --sparse=always "$WORK/disk.raw" .
    while boot_once "$1" && tail -n 3 console | grep -aq "reboot: Restarting system"; do :; done
    grep -a ' sh\[' console | tail -n 80
    sed -n 's/.*MEASURED /# /p' console >&3
    output=$(sed -n 's/ *\r$//; s/.*SEEN //p' console)
    echo "# ${output//$'\n'/$'\n'# }" >&3
}

# What the story sees of a node that has this version in every part.
running() { echo "$1 $2 $2 $2 $2 No devices were found, kubelet active,"; }

@test "apt keeps back a kernel with no modules, takes both once they are published, and the driver loads after the reboot" {
    tell apt
    same "$output" "installed: $(running "$FIRST" "$DRIVER")
without modules: vmlinuz-$FIRST, installed
with modules: vmlinuz-$FIRST vmlinuz-$SECOND, installed
the fix: a small download, only modules on the disk, the same libcuda
before the reboot: $(running "$FIRST" "$DRIVER")
after the reboot: $(running "$SECOND" "$DRIVER")"
}

@test "a node updates itself from 535 to 550 under a job, and rolls back, with one version in all parts at each step" {
    tell agent
    same "$output" "installed: $(running "$FIRST" $OLD_DRIVER)
upgraded while it is held open: $(running "$FIRST" $OLD_DRIVER) $DRIVER waits
after a reboot: $(running "$FIRST" "$DRIVER")
rolled back: $(running "$FIRST" "$DRIVER") $OLD_DRIVER waits
after another reboot: $(running "$FIRST" $OLD_DRIVER)"
}

@test "a node of release 0.2.0 takes a kernel fix, an upgrade, a rollback and another fix, and runs the driver that it went back to" {
    tell migration
    same "$output" "installed: $(running "$FIRST" $OLD_DRIVER)
migrated: $(running "$FIRST" $OLD_DRIVER)
after the fix: $(running "$BETWEEN" $OLD_DRIVER)
after the upgrade: $(running "$BETWEEN" "$DRIVER")
after the rollback: $(running "$BETWEEN" $OLD_DRIVER)
with modules for the rejected driver: vmlinuz-$FIRST vmlinuz-$BETWEEN, installed
after another fix: $(running "$SECOND" $OLD_DRIVER)"
}

@test "lintian finds no error in the packages but what NVIDIA's files, a static agent and zstd cause" {
    local of_nvidia=binary-from-other-architecture,embedded-library,library-not-linked-against-libc
    of_nvidia+=,shared-library-is-executable,unstripped-binary-or-object
    expect 0 lintian --fail-on none --suppress-tags "$of_nvidia,statically-linked-binary" "$WORK"/550/*.deb
    # dpkg reads zstd, and only Debian's own archive takes no such package.
    no_match -P '^E:(?!.*malformed-deb-archive .*\.tar\.zst not)' <<<"$output"
    printed malformed-deb-archive
}
