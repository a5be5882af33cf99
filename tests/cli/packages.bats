#!/usr/bin/env bats
# The deb format, judged by the real dpkg and apt in a scratch root. systems.bats has rpm and dnf.
# shellcheck source=tests/cli/updates.bash
source "$BATS_TEST_DIRNAME/updates.bash"
# shellcheck source=tests/cli/managers.bash
source "$BATS_TEST_DIRNAME/managers.bash"

META=nvbuild-nvidia-900-open-general

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    nvbuild --kernel 6.12.9 --driver "$DRIVER" --format deb,tar -o first
    nvbuild --kernel 6.12 --driver "$DRIVER" --format deb -o second
    make_driver 900.20 true --format deb
    nvbuild-release --kernel 6.12.9 --runfile 900.20.run --format deb -o 900.20-older
}

make_apt_node() {
    make_apt_root
    publish "$BATS_FILE_TMPDIR"/first/*.deb
    apt install "$META"
}

boot() { # KERNEL
    reboot
    echo "$1" >root/proc/sys/kernel/osrelease
    expect 0 node start
}

# A node that has run both drivers.
make_upgraded_node() {
    make_apt_node
    node start
    publish "$BATS_FILE_TMPDIR"/900.20-older/*.deb
    apt dist-upgrade --autoremove
    boot "$OLDER"
    uses 900.20
}

@test "a build makes a package for each part and kernel, and two metapackages for each flavor, the same each time" {
    local file options=(--kernel 6.12.9 --kernel 6.12.10 --kernel "6.12.9+deb13-cloud-$ARCH" --driver "$DRIVER" --format deb)
    expect 0 nvbuild "${options[@]}" --json
    json_is '[.artifacts[].path | sub("^out/nvbuild-nvidia-"; "") | sub("_[^_]*$"; "") | gsub("[0-9a-f]{12}"; "ID")] | sort | join(" ")' "$(
        printf '%s\n' {900,"$DRIVER"}-open-{"cloud_6.12.9.1","general_6.12.10.1"}"+$DRIVER-1.ID" \
            "$DRIVER-open.ID-"{driver,agent,modules-{"$KERNEL","$OLDER","6.12.9+deb13-cloud-$ARCH"}}"_$DRIVER-1" | LC_ALL=C sort | xargs)"
    (umask 077 && faketime '3 days' nvbuild-release --lock out/*.lock.json -j1 -o again)
    diff -r out again
    for file in out/*.deb; do expect 0 nvbuild verify "$file"; done
    expect 2 nvbuild install "$file" --root .
    said "with apt or dnf"
    expect 2 nvbuild push "$file" 127.0.0.1:9/driver
    expect 2 build --package-revision 2
    expect 3 build --format rpm
    said "needs a kernel that comes as such a package"
}

@test "the packages hold the tarball's files" {
    local file
    for file in "$BATS_FILE_TMPDIR"/first/*-{driver,agent,modules}[-_]*.deb; do dpkg-deb -x "$file" unpacked; done
    mkdir merged
    for file in unpacked/usr/lib/nvbuild/drivers/*; do cp -a "$file"/. merged; done
    unpack "$BATS_FILE_TMPDIR"/first/*.tar.zst tree
    diff -r --no-dereference -x 'manifest.json*' -x index -x kernels tree merged
}

@test "a part that has not changed is the same file, whatever else has" {
    local built=$BATS_FILE_TMPDIR
    cmp "$built"/{first,second}/*-driver_*.deb
    cmp "$built"/{first,second}/*-agent_*.deb
    build --format deb --set health=off
    cmp {"$built/second",out}/*-driver_*.deb
    cmp {"$built/second",out}/*-modules-*.deb
    same "$(find "$built/second" out -name '*.deb' -printf '%f\n' | sort -u | wc -l)" 8
}

@test "unsigned packages can be signed later, and the signed ones are an upgrade" {
    local file
    nvbuild --lock "$BATS_FILE_TMPDIR"/second/*.lock.json --no-sign -o unsigned
    for file in unsigned/*.deb; do nvbuild sign "$file" --digest "$(sha256 "$file")"; done
    for file in "$BATS_FILE_TMPDIR"/second/*.deb; do cmp "$file" "out/${file##*/}"; done
    dpkg --compare-versions "$(dpkg-deb -f out/"$META"_*.deb Version)" gt "$(dpkg-deb -f unsigned/"$META"_*.deb Version)"
}

@test "a rebuilt package is an upgrade with no flag, and so is the first build made again" {
    local first
    make_apt_node
    node start
    first=$(node status --json | jq -r .build_id)
    expect 0 faketime '1 hour' nvbuild-release --kernel 6.12.9 --driver "$DRIVER" --format deb --set drm=no --json
    publish out/*.deb
    apt upgrade --with-new-pkgs
    same "$(node status --json | jq -c '[.build_id, .next_boot.build_id, .action]')" "[\"$first\",$(jq .build_id <<<"$output"),\"restart\"]"
    faketime '2 hours' nvbuild-release --kernel 6.12.9 --driver "$DRIVER" --format deb -o again
    publish again/*.deb
    apt upgrade --with-new-pkgs
    same "$(node status --json | jq -c '[.next_boot.build_id, .action]')" "[\"$first\",\"none\"]"
    cp -r again kept
    nvbuild-release --kernel 6.12.9 --driver "$DRIVER" --format deb -o again
    diff -r kept again
}

@test "verify refuses a package whose script, files or container were changed" {
    local deb=("$BATS_FILE_TMPDIR"/first/*-driver_*.deb)
    rebuilt() {
        python3 -c 'import sys
with open("changed.deb", "wb") as deb:
    deb.write(b"!<arch>\n")
    for name in sys.argv[1:]:
        data = open(name, "rb").read()
        deb.write(f"{name:16}{946684800:<12}0     0     100644  {len(data):<10}`\n".encode() + data + b"\n" * (len(data) % 2))' \
            debian-binary {control,data}.tar.zst "$@"
    }
    ar x "${deb[0]}"
    rebuilt
    cmp changed.deb "${deb[0]}"
    rebuilt debian-binary
    expect 6 nvbuild verify changed.deb
    zstd -qd control.tar.zst
    sed -i s/add-package/bad-package/g control.tar
    zstd -qf control.tar
    rebuilt
    expect 6 nvbuild verify changed.deb
    said "relations or scripts"
    ar x "${deb[0]}"
    unpack data.tar.zst data
    echo >data/usr/extra
    repack data data.tar.zst
    rebuilt
    expect 6 nvbuild verify changed.deb
    said "usr/extra: it is not in the manifest"
}

@test "apt keeps back a kernel that has no modules, takes both once it has, and purges them without a trace" {
    local command inode
    make_apt_node
    expect 0 node start
    uses "$DRIVER"
    [ -L root/etc/systemd/system/multi-user.target.wants/nvidia-start.service ]
    publish_kernel "$KERNEL" 6.12.10-1
    make_package_at libc6 libc6 2
    expect 0 publish libc6.deb
    said "nvbuild keeps the kernel $KERNEL back"
    expect 0 node status --json
    json_is .kernel_held.kernel "$KERNEL"
    sed -i '2s/^/formerly /' root/var/lib/nvbuild/kernel-held
    touch -d @1700000000 root/var/lib/nvbuild/kernel-held
    apt update
    expect 0 node metrics
    printed "nvbuild_kernel_held_since_seconds{kernel=\"$KERNEL\"} 1700000000"
    for command in upgrade "upgrade --with-new-pkgs" dist-upgrade; do
        # shellcheck disable=SC2086
        apt $command
        same "$(installed 'linux-image-6*') $(installed "$META")" "linux-image-$OLDER $META"
    done
    same "$(dpkg-query --root=root -W -f '${Version}' libc6)" 2
    expect 100 apt install "linux-image-$KERNEL"
    said "The kernel $KERNEL has no NVIDIA modules"
    expect 100 apt install nvidia-driver "$META"
    publish "$BATS_FILE_TMPDIR"/second/*.deb
    rm root/etc/systemd/system/multi-user.target.wants/nvidia-start.service
    inode=$(stat -Lc %i "root/$LIBRARIES/libcuda.so.1")
    apt upgrade --with-new-pkgs
    same "$(stat -Lc %i "root/$LIBRARIES/libcuda.so.1")" "$inode"
    expect 0 node status --json
    json_is '[.kernel_held, .next_boot.kernel, .action]' "[null,\"$KERNEL\",\"reboot\"]"
    apt autoremove
    same "$(installed 'linux-image-6*')" "linux-image-$KERNEL linux-image-$OLDER"
    uses "$DRIVER"
    reboot
    echo "$KERNEL" >root/proc/sys/kernel/osrelease
    expect 0 node start
    uses "$DRIVER"
    [ ! -L root/etc/systemd/system/multi-user.target.wants/nvidia-start.service ]
    expect 0 nvbuild verify --root root --json
    apt purge '^nvbuild-'
    same "$(find root/{usr,etc,var/lib} \( -name '*nvidia*' -o -name '*nvbuild*' \))" root/etc/nvbuild
    same "$(cat root/etc/nvbuild/node.conf)" health=off
}

@test "a package that needs libcuda or NVML installs beside ours, and brings no other driver" {
    make_apt_node
    make_package_at user cuda-user 1 "libcuda1 (>= 550) | libcuda.so.1 (>= 550), libnvidia-ml1 | libnvidia-ml.so.1, nvidia-modprobe (>= 580)"
    make_package_at libcuda1 libcuda1 550.163.01
    publish user.deb libcuda1.deb
    apt install cuda-user
    same "$(installed '*cuda*') $(installed '*-driver')" "cuda-user $(dpkg-deb -f "$BATS_FILE_TMPDIR"/first/*-driver_*.deb Package)"
}

@test "apt's upgrade to another driver waits for a running job, and can be rolled back" {
    make_apt_node
    publish "$BATS_FILE_TMPDIR"/second/*.deb
    publish_kernel "$KERNEL" 6.12.10-1
    apt dist-upgrade
    echo "$KERNEL" >root/proc/sys/kernel/osrelease
    node start
    holder 77 python
    publish "$BATS_FILE_TMPDIR"/900.20/*.deb
    apt dist-upgrade --autoremove
    uses "$DRIVER"
    expect 0 node status
    printed "update     900.20 waits"
    reboot
    node start
    uses 900.20
    node rollback
    reboot
    node start
    uses "$DRIVER"
}

@test "after a rollback, the kernel waits for the driver that runs, and then comes with its modules" {
    make_upgraded_node
    node rollback
    boot "$OLDER"
    publish "$BATS_FILE_TMPDIR"/900.20/*.deb
    publish_kernel "$KERNEL" 6.12.10-1
    apt dist-upgrade --autoremove
    same "$(installed 'linux-image-6*')" "linux-image-$OLDER"
    expect 1 node doctor
    printed "the kernel $KERNEL is kept back, as driver $DRIVER has no modules for it"
    publish "$BATS_FILE_TMPDIR"/second/*.deb
    apt dist-upgrade --autoremove
    boot "$KERNEL"
    uses "$DRIVER"
}

@test "removing a driver's packages leaves its files while it is loaded, and the other takes over" {
    make_upgraded_node
    apt remove 'nvbuild-nvidia-900.20-*'
    uses 900.20
    expect 0 nvbuild verify --root root
    expect 0 node status --json
    json_is '[.ready, .next_boot.driver]' "[true,\"$DRIVER\"]"
    boot "$OLDER"
    uses "$DRIVER"
}

@test "packages of another signer, or of none, are kept back or refused, until the setting names that signer" {
    local other
    other=$(openssl x509 -in "$FIXTURES/other.crt" -outform DER | sha256sum | cut -c1-64)
    make_apt_node
    build --format deb --no-sign -o unsigned
    build --format deb --key "$FIXTURES/other.key" --cert "$FIXTURES/other.crt" -o other
    publish_kernel "$KERNEL" 6.12.10-1
    publish {unsigned,other}/*.deb
    find root/usr -printf '%p %i\n' | sort >before
    apt dist-upgrade
    expect 100 apt install ./unsigned/*-{driver,agent,modules}[-_]*.deb
    said "this one is by none"
    expect 1 dpkg --root="$PWD/root" --force-script-chrootless --log=/dev/null -i other/*-driver_*.deb
    said "signer=$other"
    find root/usr -printf '%p %i\n' | sort | diff before -
    configure health=off "signer=$other"
    apt update
    apt dist-upgrade
    boot "$KERNEL"
    expect 0 node status --json
    json_is .signer "$other"
}

@test "with a tarball or an extension too, apt keeps back a kernel under any name, and takes it once it has modules" {
    local artifact name
    build --kernel 6.12.9 --format tar,sysext -o both
    nvbuild --kernel 6.12.9 --driver "$DRIVER" --format tar,sysext -o one
    for artifact in tar.zst raw; do
        rm -rf root repository
        make_apt_root
        apt purge 'linux-image-*'
        for name in "$OLDER" "$KERNEL"; do
            install -D /dev/null "pve-$name/boot/vmlinuz-$name"
            install -D /dev/null "pve-$name/usr/lib/modules/$name/modules.order"
            make_package_at "pve-$name" "proxmox-kernel-$name-signed" 1
        done
        make_package_at default proxmox-default-kernel 1 "proxmox-kernel-$OLDER-signed"
        publish "pve-$OLDER.deb" default.deb
        apt install proxmox-default-kernel
        nvbuild install one/*."$artifact" --root root
        make_package_at series proxmox-kernel-6.12 1 "proxmox-kernel-$KERNEL-signed | proxmox-kernel-$KERNEL"
        make_package_at default2 proxmox-default-kernel 2 proxmox-kernel-6.12
        publish "pve-$KERNEL.deb" series.deb default2.deb
        apt dist-upgrade
        same "$(ls root/boot)" "vmlinuz-$OLDER"
        expect 100 apt install proxmox-kernel-6.12
        said "The kernel $KERNEL has no NVIDIA modules"
        nvbuild install both/*."$artifact" --root root
        apt dist-upgrade
        [ -e "root/boot/vmlinuz-$KERNEL" ]
        nvbuild uninstall --root root
        no_output find root/etc/apt -name '*nvbuild*'
    done
}

@test "a kernel whose package never changes its name is kept back, and NVBUILD_ANY_KERNEL lets one in by name" {
    make_apt_root
    apt purge 'linux-image-*'
    install -D /dev/null "own-1/usr/lib/modules/$OLDER/modules.order"
    install -D /dev/null own-2/usr/lib/modules/7.0.0/modules.order
    make_package_at own-1 acme-boot 1
    make_package_at own-2 acme-boot 2
    publish own-1.deb
    apt install acme-boot
    nvbuild install "$BATS_FILE_TMPDIR"/first/*.tar.zst --root root
    publish own-2.deb
    apt dist-upgrade
    [ ! -e root/usr/lib/modules/7.0.0 ]
    publish_kernel "$KERNEL" 6.12.10-1
    expect 100 apt install "linux-image-$KERNEL"
    NVBUILD_ANY_KERNEL=yes apt install "linux-image-$KERNEL"
}
