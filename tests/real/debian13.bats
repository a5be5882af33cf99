#!/usr/bin/env bats
# The README's command: the real driver's open modules for Debian 13, as an unprivileged user.
# shellcheck source=tests/real.bash
source "$BATS_TEST_DIRNAME/../real.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    export BUILD=$WORK/build
    real_build "$BUILD" "${AS_USER[@]}" nvbuild --kernel 6.12 --driver "$DRIVER"
    unpack_target "$BUILD"
    cp "$TOP/tests/fixtures/vm-lifecycle.sh" "$WORK"
}

@test "the real driver builds for Debian 13 without root, from Debian's archive alone" {
    [ "$(stat -c %u "$BUILD"/out/*.tar.zst)" -ne 0 ]
    (cd "$BUILD/out" && sha256sum --strict -c SHA256SUMS)
    same "$(manifest "$BUILD" '.lock.target.os.codename')" trixie
    same "$(manifest "$BUILD" '.kernels[0].builds[0] | [.flavor, .fixes]')" '["open",["pci-resize-resource"]]'
    contains "$(manifest "$BUILD" '.kernels[0].compiler')" gcc-14
    same "$(modinfo -F version "$BUILD"/root/usr/lib/modules/6.12.*/updates/nvidia/nvidia.ko.xz)" "$DRIVER"
    same "$(grep -c objtool "$BUILD/messages")" 1
    expect 0 nvbuild verify "$BUILD"/out/*.tar.zst
    expect 0 nvbuild verify "$BUILD/root"
}

@test "each signature equals what the kernel's sign-file makes" {
    check_sign_file "$BUILD"
}

@test "depmod -e finds no unknown symbol" {
    check_depmod "$BUILD"
}

@test "the loader finds libnvidia-ml by its link, and the firmware that the module names is there" {
    local firmware count=0
    expect 0 ldd "$BUILD"/root/usr/lib/*-linux-gnu/libnvidia-ml.so.1
    lacks "$output" "not found"
    for firmware in $(modinfo -F firmware "$BUILD"/root/usr/lib/modules/*/updates/nvidia/nvidia.ko.xz); do
        [ -s "$BUILD/root/usr/lib/firmware/$firmware" ]
        count=$((count + 1))
    done
    same "$count" 2
    grep -q "NVIDIA Driver License Agreement" "$BUILD/root/usr/share/licenses/nvidia-driver/LICENSE"
}

@test "nvbuild's own peak memory stays under 400 MB" {
    check_memory "$BUILD"
}

@test "in a VM with two simulated GPUs, the real driver comes up before kubelet" {
    expect 0 "${AS_USER[@]}" nvbuild test "$BUILD"/out/*.tar.zst --json --junit junit.xml --offline \
        --script "$WORK/vm-lifecycle.sh"
    jq -r '.checks[] | "#   \(.result) \(.name)"' <<<"$output" >&3
    json_is '[.checks[].result] | [unique, length]' '[["pass"],27]'
    same "$(python3 -c 'import xml.etree.ElementTree as x; print(len(x.parse("junit.xml").findall("testcase")))')" 27
    grep -q "Secure boot enabled" "$(jq -r .log <<<"$output")"
}

@test "a test tries KVM once for all its boots, and shows a check while the VM still runs" {
    mkdir bin
    install /dev/stdin bin/qemu-system-x86_64 <<'END'
#!/bin/sh
case "$*" in *"-accel kvm"*) echo kvm >>calls && exit 1 ;; esac
echo tcg >>calls
echo "Linux version"
printf '\nbegin\npass\tEarly check %s\t\n' $$ >"$(echo "$*" | sed 's/.*id=results,path=//; s/ -device.*//')"
timeout 20 sh -c "until grep -q 'Early check $$' messages; do sleep 0.1; done" && echo shown >>calls
END
    run -6 "${AS_USER[@]}" bwrap --dev-bind / / --dev /dev --dev-bind /dev/null /dev/kvm --setenv PATH "$PWD/bin:$PATH" \
        sh -c 'exec "$@" 2>messages' - nvbuild test "$BUILD"/out/*.tar.zst --offline --kernel 6.12 --kernel 6.12
    same "$(xargs <calls)" "kvm tcg shown tcg shown"
    same "$(grep -c "KVM does not work" messages)" 1
}

@test "a kernel panic ends a boot, and only one that the emulator causes gets another try" {
    mkdir bin
    install /dev/stdin bin/qemu-system-x86_64 <<'END'
#!/bin/sh
echo boot >>calls
printf '%s\n' "Linux version" "Oops: int3: 0000 [#1] PREEMPT SMP NOPTI" "Modules linked in: $(cat modules)" \
    "---[ end Kernel panic - not syncing: Fatal exception in interrupt ]---"
exec sleep 600
END
    for modules in virtio_blk "nvidia(OE)"; do
        echo "$modules" >modules
        expect 6 "${AS_USER[@]}" env PATH="$PWD/bin:$PATH" nvbuild test "$BUILD"/out/*.tar.zst --offline --no-kvm --timeout 60 --json
        printed "it ended early, at: ---[ end Kernel panic"
    done
    same "$(xargs <calls)" "boot boot boot"
}

@test "the accelerated build of a small driver has the stock build's bytes" {
    make_small_driver
    expect 0 "${AS_USER[@]}" nvbuild --kernel 6.12 --runfile "$SMALL"
    was_accelerated
    expect 0 "${AS_USER[@]}" nvbuild --kernel 6.12 --runfile "$SMALL" --stock-build -o stock
    unpack out/*.tar.zst fast-root
    unpack stock/*.tar.zst stock-root
    ls fast-root/usr/lib/modules/*/updates/nvidia/nvidia.ko.xz
    diff -r {fast,stock}-root/usr/lib/modules
}
