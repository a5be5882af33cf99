#!/usr/bin/env bats
# A guest driver's units under real systemd. The driver is a small one, and its daemons are mocks.
# shellcheck source=tests/real.bash
source "$BATS_TEST_DIRNAME/../real.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
}

@test "in a VM, the guest's daemons start with the driver, stop with it, and leave the node's own settings alone" {
    RUNFILE_EDITION=grid "$TOP/tests/fixtures/make-runfile.sh" "$PWD/guest.run" 900.10.01 zstd \
        "$TOP/tests/fixtures/working-driver/make.sh && $TOP/tests/fixtures/make-guest.sh"
    cat >checks.sh <<'END'
both_run() {
    for _ in $(seq 30); do systemctl -q is-active nvidia-topologyd || sleep 1; done
    systemctl -q is-active nvidia-gridd && systemctl -q is-active nvidia-topologyd && grep -x "$1" /etc/nvidia/gridd.conf
}
start_again() {
    echo FeatureType=1 >/etc/nvidia/gridd.conf
    systemctl stop kubelet && nvbuild-node stop && ! systemctl is-active nvidia-gridd nvidia-topologyd || return
    systemctl restart nvidia-start && both_run FeatureType=1
}
check "Both daemons run" both_run EnableUI=FALSE
check "Both stop and start with the driver" start_again
END
    expect 0 "${AS_USER[@]}" nvbuild --kernel 6.12 --kernel-flavor cloud --runfile guest.run
    boot 0 out/*.tar.zst --script checks.sh
    passed "Both daemons run" "Both stop and start"
}
