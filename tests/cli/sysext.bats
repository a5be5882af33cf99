#!/usr/bin/env bats
# The system extension, its verity, and what install puts beside it.
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    build --format sysext -o plain
    build --format sysext --verity -o verity
    nvbuild --kernel 6.1 --driver "$DRIVER" --format sysext -o twelve
}

setup() {
    enter "$BATS_TEST_TMPDIR"
    PLAIN=$(echo "$BATS_FILE_TMPDIR"/plain/*.raw) VERITY=$(echo "$BATS_FILE_TMPDIR"/verity/*.raw)
    TWELVE=$(echo "$BATS_FILE_TMPDIR"/twelve/*.raw)
}

partition() { # IMAGE NUMBER FIELD: in bytes
    echo $(($(sfdisk --json "$1" | jq ".partitiontable.partitions[$2].$3") * 512))
}

@test "the extension holds only /usr, names its OS, version and architecture, and has no module index" {
    unsquashfs -q -d root "$PLAIN"
    same "$(ls root)" usr
    no_output find root -name 'modules.*' -o -name os-release
    output=$(cat "root/usr/lib/extension-release.d/extension-release.$(basename "$PLAIN" .raw)")
    printed ID=debian VERSION_ID=13 "ARCHITECTURE=$([ "$ARCH" = amd64 ] && echo x86-64 || echo arm64)" \
        EXTENSION_RELOAD_MANAGER=1
    lacks "$output" SYSEXT_LEVEL
    expect 0 unsquashfs -lln "$PLAIN"
    no_match -Ev '^[^ ]+ 0/0 ' <<<"$output"
    expect 0 nvbuild verify root
}

@test "verify finds a file that was added to the squashfs, and damage to it" {
    cp "$PLAIN" more.raw
    unsquashfs -q -d root "$PLAIN"
    echo "nothing" >"root/usr/lib/modules/$KERNEL/modules.dep"
    mksquashfs root more.raw -noappend -no-exports -all-root -quiet -no-progress
    expect 6 nvbuild verify more.raw
    said "modules.dep: it is not in the manifest"
    cp "$PLAIN" flipped.raw
    flip_byte flipped.raw 20000
    expect 6 nvbuild verify flipped.raw
    head -c 30000 "$PLAIN" >short.raw
    expect 6 nvbuild verify short.raw
    said "short.raw is damaged"
}

@test "sfdisk, veritysetup and openssl accept the verity image" {
    local part=0 name
    expect 0 sfdisk --verify "$VERITY"
    printed "No errors detected"
    for name in data hashes seal; do
        tail -c +$(($(partition "$VERITY" $part start) + 1)) "$VERITY" | head -c "$(partition "$VERITY" $part size)" >$name
        part=$((part + 1))
    done
    tr -d '\0' <seal | jq -j .rootHash >root-hash
    tr -d '\0' <seal | jq -r .signature | base64 -d >signature
    veritysetup verify data hashes "$(cat root-hash)"
    openssl_accepts root-hash signature "$FIXTURES/test.crt"
    same "$(sfdisk --json "$VERITY" | jq -j '.partitiontable.partitions[:2][].uuid' | tr -d - | tr A-F a-f)" "$(cat root-hash)"
}

@test "under verity, verify finds a flipped byte wherever it is" {
    local offset size
    size=$(stat -c %s "$VERITY")
    for offset in 3 450 530 1100 18000 $(($(partition "$VERITY" 0 start) + 9000)) $(($(partition "$VERITY" 1 start) - 1)) \
        $(($(partition "$VERITY" 1 start) + 4100)) $(($(partition "$VERITY" 2 start) + 20)) \
        $(($(partition "$VERITY" 2 start) + 500)) $(($(partition "$VERITY" 2 start) + 4000)) $((size - 500)); do
        cp "$VERITY" flipped.raw
        flip_byte flipped.raw "$offset"
        expect 6 nvbuild verify flipped.raw
    done
}

@test "an unsigned build gets its verity from sign" {
    expect 0 build --format sysext --verity --no-sign -o unsigned
    expect 0 nvbuild sign unsigned/*.raw --digest "$(sha256 unsigned/*.raw)"
    cmp out/*.raw "$VERITY"
    expect 2 build --verity
    said "--verity is for --format sysext"
}

@test "install stages the image, a unit that starts it, a gate, and the verity certificate" {
    make_root root
    find root/usr | sort >before
    expect 0 nvbuild install "$VERITY" --root root
    cmp "$VERITY" "root/var/lib/extensions/${VERITY##*/}"
    find root/usr | sort | diff before -
    cmp root/etc/verity.d/nvbuild-*.crt "$FIXTURES/test.crt"
    grep -qx "blacklist nouveau" root/etc/modprobe.d/nvbuild.conf
    grep -qx "ExecStart=/opt/nvbuild/nvbuild-node activate" root/etc/systemd/system/multi-user.target.wants/nvbuild-sysext.service
    contains "$(cat root/etc/systemd/system/kubelet.service.d/90-nvbuild.conf)" "After=nvbuild-sysext.service" \
        "/opt/nvbuild/nvbuild-node gate"
    expect 0 nvbuild uninstall --root root
    no_output find root -name '*nvbuild*' -o -name '*nvidia*'
}

@test "extensions for two OS versions stay side by side, and one for the same version is replaced" {
    KERNEL=6.1.0-5-$ARCH make_root root debian 12
    expect 0 nvbuild install "$TWELVE" --root root
    expect 0 nvbuild install "$VERITY" --root root
    said "the extension is staged"
    expect 0 nvbuild install "$TWELVE" --root root
    openssl x509 -noout -in root/etc/verity.d/nvbuild-*.crt
    expect 0 nvbuild install "$PLAIN" --root root
    same "$(cd root/var/lib/extensions && echo *)" "${TWELVE##*/} ${PLAIN##*/}"
    make_root other ubuntu 13
    expect 3 nvbuild install "$PLAIN" --root other
}

@test "an extension replaces an installed tarball, and the other way round" {
    make_root root
    build
    expect 0 nvbuild install out/*.tar.zst --root root
    expect 0 nvbuild install "$PLAIN" --root root
    no_output find root/usr -name '*nvidia*'
    no_match nvidia "root/usr/lib/modules/$KERNEL/modules.dep"
    expect 0 nvbuild install out/*.tar.zst --root root
    no_output find root -name '*.raw' -o -name 'nvbuild-sysext*'
}

@test "on Flatcar, its own nvidia.service cannot start" {
    sed 's/"id": "debian"/"id": "flatcar"/' "$BATS_FILE_TMPDIR"/plain/*.lock.json >flatcar.json
    expect 0 nvbuild --lock flatcar.json
    contains "$(unsquashfs -cat out/*.raw usr/lib/systemd/system/nvidia.service.d/90-nvbuild.conf)" \
        'ConditionPathExists=!/usr/lib/nvbuild/index'
    make_root root flatcar 13
    expect 0 nvbuild install out/*.raw --root root
    same "$(readlink root/etc/systemd/system/nvidia.service)" /dev/null
}

@test "systemd-sysupdate takes a newer driver by the transfer file, and not one for another kernel or with a bad signature" {
    local system=$TOP/build/tools/sysupdate link=node/var/lib/extensions/nvidia-debian13.raw
    [ -d "$system" ] || skip "needs systemd-sysupdate, from scripts/test-tools.sh"
    sysupdate() {
        bwrap --unshare-user --uid 0 --ro-bind "$system/usr" /usr --symlink usr/lib /lib --symlink usr/lib64 /lib64 --symlink usr/bin /bin \
            --bind node/etc /etc --bind node/var /var --dev /dev --proc /proc --tmpfs /tmp --tmpfs /run --clearenv --setenv PATH /usr/bin \
            /usr/lib/systemd/systemd-sysupdate -C nvidia-debian13 update "$@"
    }
    release() { # VERSION KERNEL
        "$TOP/tests/fixtures/make-runfile.sh" "$PWD/driver.run" "$1"
        nvbuild-release --kernel "$2" --runfile driver.run --format sysext -o www/drivers
    }
    sign_sums() { gpg --batch --yes --detach-sign -o www/drivers/SHA256SUMS.gpg www/drivers/SHA256SUMS && gpgconf --kill gpg-agent; }
    merges() { cmp "$(dirname $link)/$(readlink $link)" www/drivers/nvidia-"$1"-*.raw; }
    export GNUPGHOME=$PWD/gnupg
    mkdir -m 700 gnupg
    mkdir -p node/{etc/{systemd,sysupdate.nvidia-debian13.d},var/{tmp,lib/extensions}}
    gpg --quiet --batch --passphrase '' --quick-generate-key publisher ed25519 sign never
    gpg --export >node/etc/systemd/import-pubring.gpg
    serve
    release 900.9 6.12
    sign_sums
    sed "s|^Path=https.*|Path=$URL/drivers/|" www/drivers/*.transfer >node/etc/sysupdate.nvidia-debian13.d/driver.conf
    expect 0 sysupdate
    merges 900.9
    release 900.10 6.12
    release 900.11 6.12.9
    expect 1 sysupdate
    said "Signature verification failed"
    merges 900.9
    sign_sums
    expect 0 sysupdate
    merges 900.10
    same "$(find node/var/lib/nvidia-extensions -name '*.raw' | wc -l)" 2
    # A rollback lasts until there is a newer driver.
    ln -sfr node/var/lib/nvidia-extensions/*900.9*.raw $link
    expect 0 sysupdate
    merges 900.9
}
