#!/usr/bin/env bats
# No module option is lost, and kubelet_waits=no always holds.
# shellcheck source=tests/cli/node.bash
source "$BATS_TEST_DIRNAME/node.bash"

@test "options add up, and keep their quotes and a # within them" {
    gpu "$T4"
    configure 'options.nvidia=A=x#1 B="a # b" # a comment' 'options.nvidia="C=1" D="0"' 'labels=no#comment'
    expect 0 node start
    contains "$(calls insmod)"$'\n' 'nvidia.ko.xz A=x#1 B="a # b" "C=1" D="0"'$'\n'
}

@test "options that add up without end are refused in little memory" {
    gpu "$T4"
    seq -f 'options.nvidia=A%g=1' 20000 | install -D /dev/stdin root/etc/nvbuild/node.conf
    expect 6 prlimit --as=200000000 root/usr/bin/nvbuild-node --root root start
    said "more than 16 KiB"
}

@test "--set gives a module its options as they were typed, also through a lock" {
    resolve --set 'options.nvidia=A=x #1' --set options.nvidia=B=0 --set "options.nvidia_uvm='\"C=1\"'" --write-lock a.lock
    nvbuild --lock a.lock
    make_node out/*.tar.zst
    gpu "$T4"
    expect 0 node start
    contains "$(calls insmod)" 'nvidia.ko.xz A=x #1 B=0' 'nvidia-uvm.ko.xz "C=1"'
    configure options.nvidia=B=1
    expect 0 node start
    said "replaces the artifact's, so A=x is not set"
    never_said B=0
}

@test "options for a module that is not there draw a warning" {
    expect 0 resolve --set options.nvidia_umv=a=1
    said "has no module nvidia_umv (did you mean nvidia_uvm?)"
    configure options.nvidia_umv=a=1
    expect 0 node start
    said "options.nvidia_umv has no effect"
}

@test "kubelet_waits=no lets kubelet start after a faulty line, in UTF-16, and with a full /run" {
    configure lables=no kubelet_waits=no
    expect 0 node gate kubelet.service
    said "did you mean labels?"
    echo kubelet_waits=no | iconv -t UTF-16 >root/etc/nvbuild/node.conf
    expect 0 node gate kubelet.service
    said "Save it as UTF-8"
    configure kubelet_waits=no
    gpu "$T4"
    node start
    rm -f root/run/nvbuild/kubelet.env
    expect 0 bwrap --dev-bind / / --ro-bind root/run "$PWD/root/run" nvbuild-node --root root gate kubelet.service
    said "starts without its labels"
}
