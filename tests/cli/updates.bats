#!/usr/bin/env bats
# Drivers side by side: the choice at boot, updates that wait, rollback, pruning and drift.
# shellcheck source=tests/cli/updates.bash
source "$BATS_TEST_DIRNAME/updates.bash"

OLDER=6.12.9+deb13-$ARCH

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    make_driver 900.1 true --modules both --format tar,sysext
    make_driver 900.2 true --modules both
    make_driver 900.3 true --modules both
    make_driver 901.1 "$DROP_V100" --format tar,sysext
    nvbuild-release --kernel 6.12.9 --runfile 901.1.run -o for-older
    nvbuild-release --kernel 6.12.9 --runfile 900.2.run --modules both -o 900.2-older
}

setup() {
    enter "$BATS_TEST_TMPDIR"
    needs_root # for mknod
    make_bare_node
}

artifact() { echo "$BATS_FILE_TMPDIR/$1"/*.tar.zst; }
put() { nvbuild install "$(artifact "$1")" --root root "${@:2}"; }
boots_with() { reboot && expect 0 node start && same "$(cat root/sys/module/nvidia/version)" "$1" && expect 0 node status; }

@test "an upgrade under a running job changes nothing that the job uses, and takes effect after a drain" {
    put 900.2
    node start
    holder 77 python
    cp root/run/cdi/nvbuild.json spec
    expect 0 put 901.1 --json
    json_is '[.from, .to, .waits, .kept]' '["900.2","901.1",true,["900.2"]]'
    said "from 900.2 to 901.1" "900.2 stays in use"
    expect 0 node start
    said "waits" "python (pid 77)"
    expect 0 node status --json
    json_is '[.ready, .installed.version, .update.version, [.drivers[].version]]' '[true,"900.2","901.1",["900.2","901.1"]]'
    expect 0 node status
    printed "update     901.1 waits"
    expect 0 node gate kubelet.service
    cmp spec root/run/cdi/nvbuild.json
    jq -r '"root" + .containerEdits.mounts[].hostPath' spec | xargs ls -L >/dev/null
    rm -r root/proc/77
    expect 0 node start
    uses 901.1
    contains "$(cat root/run/cdi/nvbuild.json)" libcuda.so.901.1
    expect 0 node status --json
    json_is .update null
}

@test "a rollback holds over reboots, goes no further when it is repeated, and ends only with --undo" {
    put 900.2
    expect 3 node rollback
    said "no driver is installed beside 900.2"
    put 901.1
    boots_with 901.1
    expect 0 node rollback
    said "from 901.1 to 900.2" "reboot"
    uses 901.1
    boots_with 900.2
    expect 0 node rollback
    boots_with 900.2
    printed "rollback   to 900.2"
    expect 0 node rollback --undo
    boots_with 901.1
    node rollback
    expect 0 put 901.1 --json
    json_is .changed false
    said "a rollback has rejected it"
    make_later_nvbuild
    ./later-nvbuild --kernel 6.12 --runfile "$BATS_FILE_TMPDIR/901.1.run"
    nvbuild install out/*.tar.zst --root root
    boots_with 900.2
    put 900.3
    boots_with 900.3
}

@test "a rollback in a root that has no kernel yet says so" {
    put 900.2
    put 901.1
    rm root/proc/sys/kernel/osrelease root/usr/lib/modules/*/modules.order
    expect 3 node rollback
    said "no kernel is installed"
}

@test "a rollback cancels an update that waits, and works with a faulty setting" {
    put 900.2
    node start
    put 901.1
    configure health=off nonsense
    expect 0 node rollback
    configure health=off
    boots_with 900.2
}

@test "one image serves a mixed fleet: driver= chooses, or else the newest that serves the GPUs" {
    put 901.1
    expect 0 put 900.2
    said "set driver=900.2"
    boots_with 901.1
    echo "0x$V100" >"$DEVICE/device"
    boots_with 900.2
    echo "0x$T4" >"$DEVICE/device"
    configure health=off driver=900
    boots_with 900.2
    expect 3 node rollback
    said "driver=900 chooses"
    configure health=off driver=902
    expect 0 node start
    said "asks for 902, and this node has 900.2, 901.1"
    reboot
    expect 3 node start
    expect 1 node doctor
    printed "asks for 902"
    configure driver=newest
    expect 6 node start
}

@test "an older driver that is installed on a running node stays beside it, until driver= names it" {
    put 901.1
    node start
    put 900.2
    boots_with 901.1
    configure health=off driver=900.2
    boots_with 900.2
}

@test "a kernel fix adds only modules, and leaves every other file as it is" {
    has_kernel "$OLDER"
    put 900.2
    node start
    snapshot | grep -v -e /modules -e ld.so -e /var/ -e drivers/list -e signing-cert >before
    expect 0 put 900.2-older --dry-run --json
    json_is '[.changes.write[] | select(test("modules") | not)]' '[]'
    put 900.2-older
    snapshot | grep -v -e /modules -e ld.so -e /var/ -e drivers/list -e signing-cert | diff before -
    echo "$OLDER" >root/proc/sys/kernel/osrelease
    boots_with 900.2
}

@test "a patched build of the same version is loaded in its turn, and status knows which one is" {
    local plain patched
    plain=$(nvbuild inspect "$(artifact 900.2)" --json | jq -r '.. | .build_id? // empty')
    make_patch 900.2
    patched=$(nvbuild-release --kernel 6.12 --runfile "$BATS_FILE_TMPDIR/900.2.run" --modules both --patch fix.patch --json | jq -r .build_id)
    builds() { same "$(node status --json | jq -r '"\(.build_id) \(.next_boot.build_id) \(.action)"')" "$*"; }
    put 900.2
    node start
    holder 77 python
    nvbuild install out/*.tar.zst --root root
    [ "root/$LIBRARIES/libcuda.so.900.2" -ef "$(find root/usr/lib/nvbuild/drivers -name libcuda.so.900.2 | tail -n 1)" ]
    node start
    builds "$plain" "$patched" restart
    rm -r root/proc/77
    node start
    builds "$patched" "$patched" none
    put 900.2
    builds "$patched" "$patched" none
    node rollback
    node start
    builds "$plain" "$plain" none
}

@test "a fix to a unit is another build, which takes over with no unloading" {
    make_later_nvbuild
    ./later-nvbuild --kernel 6.12 --runfile "$BATS_FILE_TMPDIR/900.2.run" --modules both
    put 900.2
    node start
    holder 77 python
    nvbuild install out/*.tar.zst --root root
    expect 0 node start
    no_output calls rmmod
    grep -q "Those would" root/usr/lib/modprobe.d/nvbuild.conf
    expect 0 node status --json
    json_is '[.build_id == .next_boot.build_id, .action]' '[true,"none"]'
}

@test "the next kernel is the boot loader's choice, by number, title or id, and status says when it cannot tell" {
    next_is() { # ENTRY KERNEL
        printf '%s\n' "set default=\"$1\"" 'function load_video {' '}' "menuentry 'Debian' --id 'simple' {" "linux /vmlinuz-$KERNEL ro" '}' \
            "submenu 'Advanced options' --id 'advanced' {" "menuentry 'New' {" "linux /vmlinuz-$KERNEL" '}' \
            "menuentry 'Old one' --id 'old' {" "linux /vmlinuz-$OLDER" '}' '}' | install -D /dev/stdin root/boot/grub/grub.cfg
        same "$1: $(node status --json | jq -r '.next_boot | .kernel + " " + (.doubt // "known")')" "$1: $2"
    }
    put 900.2
    has_kernel "$OLDER"
    contains "$(node status)" "next boot  probably $KERNEL"
    printf 'default %s\n' "0123-$OLDER.conf" | install -D /dev/stdin root/boot/efi/loader/loader.conf
    contains "$(node status)" "next boot  $OLDER, with no driver"
    echo "saved_entry=advanced>old" | install -D /dev/stdin root/boot/grub/grubenv
    printf 'GRUB_DEFAULT=0\n' | install -D /dev/stdin root/etc/default/grub
    contains "$(node status)" "next boot  $KERNEL, with 900.2"
    printf 'GRUB_DEFAULT="Advanced options>Linux %s"\n' "$OLDER" | install -D /dev/stdin root/etc/default/grub.d/pin.cfg
    contains "$(node doctor)" "the kernel $OLDER is installed and has no NVIDIA modules"
    next_is 0 "$KERNEL known"
    next_is "1>0" "$KERNEL known"
    next_is "1>1" "$OLDER known"
    next_is "Advanced options>Old one" "$OLDER known"
    # shellcheck disable=SC2016 # GRUB expands it
    next_is '${saved_entry}' "$OLDER known"
    next_is "1>7" "$KERNEL the boot loader's entry \"1>7\" names no installed kernel"
}

@test "a damaged list, a lost record and a full /var stop no start, and nothing deletes the loaded driver" {
    local list
    put 900.2
    node start
    for list in "nvbuild-st" ""; do
        printf %s "$list" >root/usr/lib/nvbuild/drivers/list
        echo "{" >root/var/lib/nvbuild/installed.json
        expect 0 put 901.1
        said "from 900.2 to 901.1"
        uses 900.2
    done
    reboot
    : >root/usr/lib/nvbuild/drivers/list
    expect 0 unshare --mount sh -ec 'mount -t tmpfs -o ro none root/var; nvbuild-node --root root start'
    uses 901.1
    rm -r root/var/lib/nvbuild
    expect 0 nvbuild uninstall --root root
    no_output find root/{usr,etc} ! -type d \( -name '*nvidia*' -o -name '*nvbuild*' \)
}

@test "after a kernel fix, the new kernel starts its driver with a read-only /usr" {
    has_kernel "$OLDER"
    echo "$OLDER" >root/proc/sys/kernel/osrelease
    put 900.2-older --force
    node start
    make_later_nvbuild
    ./later-nvbuild --kernel 6.12 --runfile "$BATS_FILE_TMPDIR/900.2.run" --modules both --set drm=no
    nvbuild install out/*.tar.zst --root root
    reboot
    echo "$KERNEL" >root/proc/sys/kernel/osrelease
    expect 0 unshare --mount sh -ec 'mount --bind -o ro root/usr root/usr; nvbuild-node --root root start'
    same "$(cat root/sys/module/nvidia/version)" 900.2
}

@test "a driver that has lost a file takes no working one's place, is named, and is mended by its artifact" {
    put 900.2
    node start
    put 901.1
    rm root/usr/lib/nvbuild/drivers/modules-*/"$MODULES"/nvidia.ko*
    expect 0 node start
    uses 900.2
    : >"root/$LIBRARIES/libcuda.so.900.2"
    expect 1 node status
    printed "libcuda.so.900.2 is missing or cut short"
    put 900.2
    expect 0 node status
    [ -s "root/$LIBRARIES/libcuda.so.1" ]
    put 901.1
    boots_with 901.1
}

@test "an extension does not take a loaded driver's files away" {
    put 900.2
    node start
    expect 3 nvbuild install "$BATS_FILE_TMPDIR"/901.1/*.raw --root root --force
    said "nvbuild-node stop"
    uses 900.2
}

@test "an install waits while the driver is being loaded" {
    put 900.2
    sed -i 's/^insmod)$/& touch inserting; while [ -e hold ]; do sleep 0.05; done/' root/usr/sbin/insmod
    touch root/hold
    node start 3>&- &
    eventually test -e root/inserting
    put 901.1 2>messages 3>&- &
    eventually grep -q waiting messages
    rm root/hold
    wait
    uses 900.2
}

@test "the agent checks the manifest's signature and every file, with RSA and ECDSA keys" {
    local change key
    put 900.2
    snapshot >before
    for change in "echo >>$LIBRARIES/libcuda.so.901.1" "rm $MODULES/nvidia-uvm.ko*" "echo >usr/bin/extra" "echo >>$MANIFEST" "rm $MANIFEST.p7s"; do
        rm -rf tree
        unpack "$(artifact 901.1)" tree
        (cd tree && eval "$change")
        repack tree changed.tar.zst
        expect 6 node update changed.tar.zst "$(sha256 changed.tar.zst)" --force
        snapshot | diff before -
    done
    for key in P-256 P-384; do
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:$key -nodes -subj /CN=ec -keyout ec.key -out ec.crt 2>/dev/null
        build --key ec.key --cert ec.crt -o $key
        expect 0 node update $key/*.tar.zst "$(sha256 $key/*.tar.zst)" --force
        unpack $key/*.tar.zst "tree-$key"
        echo >>"tree-$key/$MANIFEST"
        repack "tree-$key" changed.tar.zst
        expect 6 node update changed.tar.zst "$(sha256 changed.tar.zst)"
        said "lacks the signature"
    done
}

@test "each kernel keeps its modules, and boots with them" {
    has_kernel "$OLDER"
    expect 3 put for-older
    said "the running kernel $KERNEL would have no driver" --force
    echo "$OLDER" >root/proc/sys/kernel/osrelease
    expect 3 put for-older
    said "the default kernel $KERNEL would have no driver"
    [ ! -e root/usr/lib/nvbuild ]
    echo "saved_entry=gnulinux-$OLDER-advanced-1234" | install -D /dev/stdin root/boot/grub/grubenv
    expect 0 put for-older
    expect 0 put 900.2
    offers 901.1
    boots_with 901.1
    run node doctor --json
    lacks "$output" newer-kernel
    echo "$KERNEL" >root/proc/sys/kernel/osrelease
    boots_with 900.2
    same "$(modinfo -b root -k "$OLDER" -F version nvidia)" 901.1
    expect 3 node rollback
    said "the kernel $OLDER boots next, and driver 900.2 has no modules for it"
}

@test "--force accepts a kernel without a driver, and an extension may not take a kernel's driver without it" {
    expect 0 put for-older --force
    has_kernel "$OLDER"
    echo "$OLDER" >root/proc/sys/kernel/osrelease
    expect 3 nvbuild install "$BATS_FILE_TMPDIR"/901.1/*.raw --root root
    said "the running kernel $OLDER"
}

@test "an install keeps the driver before it, the best of each branch, and the one that driver= names" {
    put 900.1
    put 900.2
    expect 0 put 900.3 --json
    json_is '[.kept, .pruned]' '[["900.2"],["900.1"]]'
    no_output find root -name '*900.1*'
    put 900.3
    same "$(stored)" "900.2 900.3"
    configure driver=900.2
    put 901.1
    same "$(stored)" "900.2 900.3 901.1"
    configure
    put for-older
    same "$(stored)" "900.3 901.1"
}

@test "a first release's install goes on running at its paths through an upgrade, and can be rolled back to" {
    install_flat "$(artifact 900.2)"
    node start
    holder 77 python
    expect 0 put 901.1
    said "from 900.2 to 901.1"
    same "$(basename "$(realpath "root/$LIBRARIES/libcuda.so.1")")" libcuda.so.900.2
    contains "$(realpath root/usr/bin/nvbuild-node)" /drivers/agent/
    expect 0 node status
    boots_with 901.1
    node rollback
    boots_with 900.2
    contains "$(realpath root/usr/bin/nvbuild-node)" /drivers/agent/
    nvbuild uninstall --root root
    no_output find root/{usr,etc} ! -type d -name '*nvidia*'
}

@test "ldconfig leaves the links as they are" {
    put 900.2
    put 901.1
    find root/usr -type l -printf '%p %l\n' | sort >before
    ldconfig -r root
    find root/usr -type l -printf '%p %l\n' | sort | diff before -
}

@test "--dry-run changes nothing, and lists what the install then changes" {
    local first
    for first in true "put 900.1" "put 900.2" "install_flat $(artifact 900.2)"; do
        [[ $first != install_flat* ]] || nvbuild uninstall --root root
        $first
        snapshot >before
        expect 0 put 900.3 --dry-run --json
        snapshot | diff before -
        jq 'del(.changes)' <<<"$output" >planned
        json_is '.written == (.changes.write | length) and .written > 0' true
        cp -a root copy
        put 900.3 --json | jq . | diff planned -
        rm -r root
        mv copy root
    done
    expect 0 put 900.3 --dry-run
    printed "write /$LIBRARIES/libcuda.so.900.3" "remove /$LIBRARIES/libcuda.so.900.2"
}

@test "a disk without room for a second driver is refused before any change, and uninstall works on a full one" {
    cat >inside.sh <<END
mkdir small
mount -t tmpfs -o size=20m none small
cp -a root small
cd small
nvbuild install $(artifact 900.2) --root root
head -c 30m /dev/zero >filler || true
truncate -s -200k filler
find root -printf '%p %i %C@\n' | sort >../before
! nvbuild install $(artifact 901.1) --root root || exit 9
find root -printf '%p %i %C@\n' | sort | diff ../before -
head -c 30m /dev/zero >>filler || true
nvbuild uninstall --root root
[ ! -e root/usr/lib/nvbuild ]
END
    expect 0 unshare --mount sh -e inside.sh
    said "is free; nothing was changed"
    never_said "cache prune"
}

@test "verify --root finds each kind of drift, in every installed driver, and passes over the system's files" {
    expect 3 nvbuild verify --root root
    put 900.2
    put 901.1
    expect 0 nvbuild verify --root root --json
    json_is '[.ok, .drivers]' '[true,["900.2","901.1"]]'
    expect 6 nvbuild verify --root root --cert "$FIXTURES/other.crt"
    echo >>root/usr/lib/modprobe.d/nvbuild.conf
    expect 3 put 900.3
    said "nvbuild.conf has changed since"
    rm root/usr/lib/nvbuild/drivers/900.2-*/usr/bin/nvidia-persistenced
    ln -sf libc.so.6 "root/$LIBRARIES/libcuda.so.1"
    expect 6 nvbuild verify --root root --json
    json_is '[.faults[].path | sub("-[0-9a-f]{12}/"; "/")] | unique' \
        "[\"usr/lib/nvbuild/drivers/900.2/usr/bin/nvidia-persistenced\",\"usr/lib/nvbuild/drivers/901.1/usr/lib/modprobe.d/nvbuild.conf\",\"$LIBRARIES/libcuda.so.1\"]"
    expect 2 nvbuild verify
}

@test "verify --root also checks an extension, and a tree that was only unpacked" {
    unpack "$(artifact 901.1)" plain
    echo >plain/usr/bin/other
    expect 0 nvbuild verify --root plain
    rm plain/usr/bin/nvidia-smi
    expect 6 nvbuild verify --root plain
    nvbuild install "$BATS_FILE_TMPDIR"/900.1/*.raw --root root
    expect 0 nvbuild install "$BATS_FILE_TMPDIR"/901.1/*.raw --root root
    said "from 900.1 to 901.1"
    expect 0 nvbuild verify --root root
    echo >>root/opt/nvbuild/nvbuild-node
    expect 6 nvbuild verify --root root
    said "opt/nvbuild/nvbuild-node: it has changed"
}

@test "a node updates itself with its own agent, as install would, and only from the tarball with that hash" {
    local new
    new=$(artifact 901.1)
    put 900.2
    cp -a root other
    expect 6 root/usr/bin/nvbuild-node update "$new" "$(sha256 "$(artifact 900.3)")" --root root
    expect 2 node update "$new" latest
    expect 0 root/usr/bin/nvbuild-node update "$new" "$(sha256 "$new")" --root root
    said "from 900.2 to 901.1"
    nvbuild install "$new" --root other
    diff -r --no-dereference -x installed.json -x aux-cache root other
    build --no-sign
    expect 6 node update out/*.tar.zst "$(sha256 out/*.tar.zst)"
    said "by none"
    expect 0 node update out/*.tar.zst "$(sha256 out/*.tar.zst)" --force
    tar --zstd -cf other.tar.zst other/etc
    expect 6 node update other.tar.zst "$(sha256 other.tar.zst)"
    [ ! -e root/usr/lib/.nvbuild-unpacked ]
}

@test "a store of a later release is refused by its version" {
    put 900.2
    sed -i '1s/2/3/' root/usr/lib/nvbuild/drivers/list
    expect 6 put 901.1
    said "Use a newer nvbuild"
}

# bats test_tags=full
@test "a kill at any of some points leaves one whole driver, and the same command finishes the job" {
    rm -r root
    check_interruptions kill 40
}

@test "the timer's refresh warns once of a newer kernel that has no driver" {
    put 900.2
    node start
    node refresh
    install -D /dev/null root/usr/lib/modules/7.0/modules.order
    expect 0 node refresh
    said "the kernel 7.0 is installed and has no NVIDIA modules"
    expect 0 node refresh
    same "$stderr" ""
}

# bats test_tags=full
@test "wherever a change of extensions is killed, a gate has its agent and a whole image" {
    local step count image gate=cut/etc/systemd/system/kubelet.service.d/90-nvbuild.conf
    for step in renameat:"install $(echo "$BATS_FILE_TMPDIR"/900.1/*.raw)" renameat:"install $(echo "$BATS_FILE_TMPDIR"/901.1/*.raw)" unlinkat:uninstall; do
        for ((count = 1; count < 200; count++)); do
            rm -rf cut
            cp -a root cut
            # shellcheck disable=SC2086 # split on purpose
            strace -o /dev/null -e "inject=?${step%%:*},?renameat2:signal=KILL:when=$count" nvbuild-release ${step#*:} --root cut 2>/dev/null && break
            [ -e $gate ] || continue
            cmp cut/opt/nvbuild/nvbuild-node "$TOP/build/nvbuild-node"
            for image in cut/var/lib/extensions/*.raw; do cmp "$image" "$BATS_FILE_TMPDIR"/*/"${image##*/}"; done
        done
        ((count > 3 && count < 200))
        rm -r root
        mv cut root
    done
}
