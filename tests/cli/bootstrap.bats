#!/usr/bin/env bats
# The user data, run by a shell in a scratch root. tests/full/images.bats runs it under cloud-init.
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    build --format tar,sysext,gke 2>/dev/null
}

setup() {
    enter "$BATS_TEST_TMPDIR"
    TARBALL=$(echo "$BATS_FILE_TMPDIR"/out/*"$MACHINE.tar.zst") EXTENSION=$(echo "$BATS_FILE_TMPDIR"/out/*.raw)
}

# The host's programs with a scratch /etc and /var, and stubs for what needs a booted system.
on_node() {
    local name
    mkdir -p node/{etc,var,stubs}
    [ -e node/etc/os-release ] || printf 'ID=debian\nVERSION_ID="13"\n' >node/etc/os-release
    for name in systemctl systemd-sysext modprobe sleep; do
        printf '#!/bin/sh\necho %s "$*" >>/var/calls\n' $name | install /dev/stdin node/stubs/$name
    done
    bwrap --ro-bind / / --bind node/etc /etc --bind node/var /var --dev /dev --proc /proc --tmpfs /tmp \
        --ro-bind node/stubs /tmp/stubs --setenv PATH /tmp/stubs:/usr/bin --chdir / "$@"
}

@test "ignition-validate accepts the Ignition output, whose script is cloud-init's" {
    local artifact
    for artifact in "$TARBALL" "$EXTENSION"; do
        nvbuild bootstrap "$artifact" --url "https://example.org/a?b=1&c='\$x'" --as ignition >config.ign
        expect 0 ignition-validate config.ign
        same "$output$stderr" ""
        jq -r '.storage.files[0].contents.source' config.ign | cut -d, -f2 | base64 -d >script
        expect 0 shellcheck --severity=warning script
        contains "$(cat script)" "$(sha256 "$artifact")"
        nvbuild bootstrap "$artifact" --url "https://example.org/a?b=1&c='\$x'" --as cloud-init >user-data
        same "$(head -n 1 user-data)" "#cloud-config"
        # EC2's limit.
        [ "$(wc -c <user-data)" -lt 16384 ]
        [ "$(wc -c <config.ign)" -lt 16384 ]
        on_node sh -ec "$(yaml <user-data | jq -r '.[0].bootcmd[0]')"
        cmp script node/etc/nvbuild/bootstrap.sh
        same "$(sh -c "$(grep ^url= script); echo \"\$url\"")" "https://example.org/a?b=1&c='\$x'"
        contains "$(cat node/etc/systemd/system/kubelet.service.d/89-nvbuild.conf)" bootstrapped
    done
}

@test "the script installs nothing with a wrong hash, or on another system" {
    serve
    cp "$EXTENSION" www/driver
    on_node sh -ec "$(nvbuild bootstrap "$EXTENSION" --url "$URL/driver" --as cloud-init | yaml | jq -r '.[0].bootcmd[0]')"
    misbehave "driver 503 2" "driver html 3" "driver corrupt"
    expect 4 on_node sh /etc/nvbuild/bootstrap.sh
    printed "does not have the SHA-256" "cannot download"
    same "$(requests /driver | wc -l) $(find node/var/lib -type f)" "11 "
    printf 'ID=debian\nVERSION_ID="12"\n' >node/etc/os-release
    expect 3 on_node sh /etc/nvbuild/bootstrap.sh
    printed "this node is debian:12 $MACHINE, and the driver is for debian:13"
}

@test "bootstrap refuses what a node could not use" {
    expect 2 nvbuild bootstrap "$TARBALL" --as cloud-init
    expect 2 nvbuild bootstrap "$TARBALL" --as cloud-init --url $'https://example.org/a\nb'
    expect 2 nvbuild bootstrap "$BATS_FILE_TMPDIR"/out/*.gke.tar.zst --as cloud-init --url https://example.org/a
    expect 6 nvbuild bootstrap "$TARBALL" --as cloud-init --url https://example.org/a --cert "$FIXTURES/other.crt"
    same "$output" ""
}

# Does what the script does once it has the file, with ./node for the running system.
hand_over() { # ARTIFACT [OPTION...]
    rm -rf tree
    if [[ $1 == *.raw ]]; then unsquashfs -q -n -d tree "$1"; else unpack "$1" tree; fi
    nvbuild bootstrap "$1" --url https://example.org/a --as ignition "${@:2}" | jq -r '.storage.files[0].contents.source' | cut -d, -f2 |
        base64 -d | sed -n "/<<'PLAN'/,/^PLAN/p" | sed '1d; $d' | nvbuild-node install tree "$1" --root node
}

@test "the agent leaves a root just as install does, also over an earlier install" {
    local artifact root
    make_root node
    make_root other
    for artifact in "$TARBALL" "$EXTENSION" "$TARBALL"; do
        expect 0 hand_over "$artifact"
        expect 0 nvbuild install "$artifact" --root other
        for root in node other; do
            jq -S 'map_values(if type == "array" then sort else . end)' $root/var/lib/nvbuild/installed.json >$root.state
            find $root -printf '%P %y %m %l\n' | sort >>$root.state
        done
        diff node.state other.state
        diff -r --no-dereference -x installed.json -x aux-cache node other
    done
    expect 0 nvbuild uninstall --root node
    no_output find node ! -type d -name '*nvidia*'
}

@test "the agent refuses what install refuses: a file that is not ours, another driver, and another signer" {
    make_root node
    echo theirs >node/usr/bin/nvidia-smi
    expect 3 hand_over "$TARBALL"
    said "usr/bin/nvidia-smi exists, and nvbuild did not install it"
    rm node/usr/bin/nvidia-smi
    package_has node nvidia-driver /usr/bin/nvidia-smi
    expect 3 hand_over "$TARBALL"
    said "apt-get purge nvidia-driver"
    rm node/var/lib/dpkg/info/nvidia-driver.list
    build --no-sign
    expect 0 hand_over "$TARBALL"
    unset NVBUILD_CERT
    expect 6 hand_over out/*.tar.zst
    said "by none"
    expect 6 nvbuild-node install tree "$TARBALL" --root node <<<"link ../outside target"
    said "a line that cannot be read"
}

@test "the agent refuses a node whose running kernel has no modules, and guards the kernel" {
    make_root node
    mkdir node/etc/apt
    install -D /dev/null node/usr/lib/modules/7.0/modules.order
    echo 7.0 | install -D /dev/stdin node/proc/sys/kernel/osrelease
    expect 3 hand_over "$TARBALL" --hold-kernel
    said "the running kernel 7.0 would have no driver"
    echo "$KERNEL" >node/proc/sys/kernel/osrelease
    expect 0 hand_over "$TARBALL" --hold-kernel
    grep -q "guard apt-install" node/etc/apt/apt.conf.d/90nvbuild
}
