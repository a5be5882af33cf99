#!/usr/bin/env bats
# A stock image that gets its driver through cloud-init.
# shellcheck source=tests/full/image.bash
source "$BATS_TEST_DIRNAME/image.bash"

@test "cloud-init installs a tarball and an extension before kubelet, from a server that fails at first" {
    local artifact root="disk.raw?offset=$((65 << 20))"
    stock_image
    mkdir stock
    debugfs -R "rdump /usr stock" "$WORK/stock.raw?offset=$((65 << 20))" 2>/dev/null
    ln -s usr/{bin,lib} stock
    expect 0 "${AS_USER[@]}" nvbuild --from-root stock --driver "$DRIVER" --format tar,sysext
    echo "instance-id: test" >meta-data
    echo "datasource_list: [NoCloud]" >99.cfg
    printf '%s\n' "[Service]" "ExecStart=/bin/sh /etc/kubelet.sh" "StandardOutput=kmsg+console" >kubelet.service
    for artifact in out/*.tar.zst out/*.raw; do
        rm -rf server
        mkdir server
        printf '%s\n' "nvidia 503 2" "nvidia cut 3" >server/rules
        python3 "$TOP/tests/tools/server.py" out server >server/log 2>&1 3>&- &
        echo $! >>started
        eventually test -s server/port
        nvbuild bootstrap "$artifact" --url "http://10.0.2.100/${artifact#out/}" --as cloud-init >user-data
        cp --sparse=always "$WORK/stock.raw" disk.raw
        truncate -s +1G disk.raw
        echo ,+ | sfdisk -q -N1 disk.raw
        debugfs -w -f - "$root" >/dev/null <<END
mkdir /var/lib/cloud
mkdir /var/lib/cloud/seed
mkdir /var/lib/cloud/seed/nocloud
write user-data /var/lib/cloud/seed/nocloud/user-data
write meta-data /var/lib/cloud/seed/nocloud/meta-data
write 99.cfg /etc/cloud/cloud.cfg.d/99.cfg
write $TOP/tests/fixtures/stock-kubelet.sh /etc/kubelet.sh
write kubelet.service /etc/systemd/system/kubelet.service
symlink /etc/systemd/system/multi-user.target.wants/kubelet.service ../kubelet.service
END
        timeout 600 qemu-system-x86_64 -nodefaults -display none -no-reboot -machine q35 -cpu Nehalem -smp 2 -m 2048 \
            -bios /usr/share/ovmf/OVMF.fd -serial file:console -drive if=virtio,format=raw,cache=unsafe,file=disk.raw \
            -device virtio-rng-pci -device virtio-net-pci,netdev=net,romfile= \
            -netdev "user,id=net,restrict=on,guestfwd=tcp:10.0.2.100:80-cmd:busybox nc 127.0.0.1 $(cat server/port)" ||
            { tail -n 40 console && false; }
        contains "$(cat console)" "kubelet found: driver $DRIVER, nvidia-start active" nvbuild-install
        same "$(wc -l <server/requests)" 4
    done
}
