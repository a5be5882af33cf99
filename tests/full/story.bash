# A Debian VM with a stand-in GPU, which goes through a story of tests/fixtures/vm-updates.sh.
# shellcheck source=tests/real.bash
source "$(dirname "${BASH_SOURCE[0]}")/../real.bash"

make_overlay() { # KERNEL...
    local kernel units=overlay/etc/systemd/system
    mkdir -p stand-in $units/{multi-user,sysinit}.target.wants overlay/etc/{apt/keyrings,initramfs-tools/conf.d}
    cp "$TOP/builder/vm/stand-in.c" stand-in
    echo "obj-m := stand-in.o" >stand-in/Kbuild
    "$TOP/tests/fixtures/make-runfile.sh" "$PWD/tiny.run" 900.10.01 zstd "$TOP/tests/fixtures/real-kbuild.sh"
    nvbuild "${@/#/--kernel=}" --runfile tiny.run --extra-module stand-in -o tiny
    unpack tiny/*.tar.zst tiny
    for kernel; do plain_module tiny/usr/lib/modules/"$kernel"/updates/nvidia/stand-in.ko* >"overlay/etc/$kernel.ko"; done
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

# Each boot is a cold one, as the emulated firmware now and then hangs after a reset.
boot_once() { # STORY
    # A server ends by itself after 15 minutes.
    rm -rf server && mkdir server
    python3 "$TOP/tests/tools/server.py" "$WORK/www" server >server/log 2>&1 3>&- &
    echo $! >>started
    eventually test -s server/port
    timeout 1200 qemu-system-x86_64 -nodefaults -no-reboot -display none -machine q35 -cpu max -smp 2 -m 2048 \
        -smbios "type=1,serial=$1" -bios /usr/share/ovmf/OVMF.fd -chardev file,id=console,path=console,append=on \
        -serial chardev:console -drive if=virtio,format=raw,cache=unsafe,file=disk.raw \
        -device secondary-vga -device virtio-rng-pci -device virtio-net-pci,netdev=net,romfile= \
        -netdev "user,id=net,restrict=on,guestfwd=tcp:10.0.2.100:80-cmd:busybox nc 127.0.0.1 $(cat server/port)"
}

# Boots the VM until the story ends, and sets $output to what it saw.
tell() { # STORY
    cp --sparse=always "$WORK/disk.raw" .
    while boot_once "$1" && tail -n 3 console | grep -aq "reboot: Restarting system"; do :; done
    grep -a ' sh\[' console | tail -n 80
    sed -n 's/.*MEASURED /# /p' console >&3
    output=$(sed -n 's/ *\r$//; s/.*SEEN //p' console)
    echo "# ${output//$'\n'/$'\n'# }" >&3
}

# What the story sees of a node that has this version in every part.
running() { echo "$1 $2 $2 $2 $2 No devices were found, kubelet active,"; }
