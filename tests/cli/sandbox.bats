#!/usr/bin/env bats
# What the compile can see and do, under bubblewrap and in the plain chroot.
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

# Builds a driver whose Makefile looks around, and checks what it found.
check_confinement() { # PREFIX...
    serve
    cat >look.sh <<END
echo "uid: \$(id -u)"
echo "environment: \$(env | grep -c -e SECRET -e NVBUILD_)"
[ -e "$FIXTURES/test.key" ] || [ -e /proc/self/status ] || [ -e /etc/passwd ] || echo "host files: hidden"
grep -q 'stack]' /proc/self/maps && echo "objtool's stack: found"
touch /usr/bin/new || touch /usr/bin/make || touch /new || touch /dev/new || echo "buildroot: read-only"
bash -c 'exec 3<>/dev/tcp/127.0.0.1/${URL##*:}' || echo "network: none"
bash -c ': <&3 || : <&4 || : <&5 || : <&6 || : <&7' || echo "descriptors: closed"
setsid sleep 0 || echo "process group: kept"
touch /tmp/x /build/x && echo x >/dev/null && echo "scratch: writable"
mkdir -p closed/inner && chmod 0 closed
END
    altered_runfile "cp '$PWD/look.sh' kernel-open/before.sh"
    expect 0 "$@" env SECRET=1 nvbuild --kernel 6.12 --runfile altered.run --log compile.log
    contains "$(cat compile.log)" "environment: 0" "host files: hidden" "buildroot: read-only" \
        "network: none" "socket: Operation not permitted" "descriptors: closed" \
        "objtool's stack: found" "process group: kept" "scratch: writable"
    grep -q '^uid: [1-9]' compile.log
    no_output ls cache/work
}

sleepers() { pgrep -xf "sleep $SLEEP"; }
no_sleepers() { ! sleepers; }

# Stops a build in mid-compile, and checks that nothing of it goes on or stays behind.
check_signal() { # SIGNAL PREFIX...
    local pid status=0
    SLEEP=60.$RANDOM
    altered_runfile "echo 'nohup sleep $SLEEP & sleep $SLEEP' >kernel-open/before.sh"
    "${@:2}" nvbuild --kernel 6.12 --runfile altered.run 2>messages 3>&- &
    pid=$!
    eventually sleepers
    kill "-$1" "$pid"
    wait "$pid" || status=$?
    same "$status" $((128 + $(kill -l "$1")))
    eventually no_sleepers
    [ "$1" != KILL ] || nvbuild cache info
    left_nothing
}

@test "under bubblewrap the compile is confined" {
    as_user 65534
    check_confinement "${AS_USER[@]}"
    said "in bubblewrap"
}

@test "where namespaces are forbidden, root gets a plain chroot that is just as confined" {
    needs_root
    expect 1 like-docker unshare --user true
    check_confinement like-docker
    said "in plain chroot"
}

@test "both sandboxes compile the same bytes" {
    needs_root
    build -o bubblewrap
    (umask 077 && like-docker nvbuild --kernel 6.12 --driver 900 -o chroot)
    diff -r bubblewrap chroot
}

@test "with neither namespaces nor root, the error gives the cure before any big download" {
    needs_root
    serve
    as_user 65534
    expect 1 like-docker "${AS_USER[@]}" nvbuild --kernel 6.12 --driver 900
    said "cannot make a sandbox" "run nvbuild as root"
    no_output requests /pool/
    expect 1 like-docker setpriv --bounding-set -sys_chroot nvbuild --kernel 6.12 --driver 900
    said "--cap-add SYS_CHROOT"
}

@test "where AppArmor restricts user namespaces, as on Ubuntu 24.04, the error gives the sysctl" {
    printf '#!/bin/sh\necho "bwrap: setting up uid map: Permission denied"; exit 1\n' | install -D /dev/stdin bin/bwrap
    as_user 65534
    PATH=$PWD/bin:$PATH expect 1 "${AS_USER[@]}" nvbuild --kernel 6.12 --driver 900
    said "uid map: Permission denied" "sysctl kernel.apparmor_restrict_unprivileged_userns=0"
}

@test "build.sh gives the same cure before it installs or compiles, and only if the sandbox is needed and fails" {
    restricted() { bwrap --dev-bind / / --unshare-user --uid 1000 --tmpfs /proc/sys/kernel --file 4 \
        /proc/sys/kernel/apparmor_restrict_unprivileged_userns env PATH="$PWD/bin:$PATH" "$TOP/build.sh" "$@" 4<<<1; }
    printf '#!/bin/sh\necho "bwrap: loopback: Failed RTM_NEWADDR" >&2; exit 1\n' | install -D /dev/stdin bin/bwrap
    # The first step of the long work.
    printf '#!/bin/sh\necho missing\n' | install /dev/stdin bin/dpkg-query
    printf '#!/bin/sh\nexit 7\n' | install /dev/stdin bin/sudo
    expect 1 restricted --kernel 6.12 --driver 900
    said "AppArmor forbids" "sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0"
    never_said installing
    expect 1 restricted test
    expect 7 restricted list drivers
    expect 7 restricted --kernel 6.12 --driver 900 --write-lock a.lock
    printf '#!/bin/sh\n' >bin/bwrap
    expect 7 restricted --kernel 6.12 --driver 900
}

@test "a link planted as the compile's output is not followed" {
    build_altered 5 "echo 'ln -sf $FIXTURES/test.key nvidia.ko' >kernel-open/after.sh"
    build_altered 5 "echo 'cp nvidia.ko /tmp; ln -sf /tmp/nvidia.ko .' >kernel-open/after.sh"
    said "nvidia.ko is not a regular file"
    left_nothing
}

@test "SIGTERM in mid-compile leaves no process, work folder or output" {
    check_signal TERM
}

@test "after kill -9 under bubblewrap no process is left, and the next run clears the rest" {
    check_signal KILL
}

@test "after kill -9 in the plain chroot no process is left, and the next run clears the rest" {
    needs_root
    check_signal KILL like-docker
}

# Prints the calls that a filter let through: each would fail too, but with another error.
make_probe() {
    cc -static -xc - -o probe <<'END'
#define _GNU_SOURCE
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>
#define TRY(call, argument, refusal) if (syscall(SYS_##call, argument, -1L, -1L, -1L, -1L) >= 0 || errno != refusal) puts("allowed: " #call)
int main(void)
{
    TRY(clone, CLONE_NEWUSER | CLONE_FS, EPERM);
    TRY(clone3, 0L, ENOSYS);
    TRY(open_tree, -1L, EPERM);
    TRY(keyctl, -1L, EPERM);
    TRY(unshare, -1L, EPERM);
    TRY(pidfd_getfd, -1L, EPERM);
    return puts("probed") < 0;
}
END
}

@test "the compile can make no namespace or mount, and reaches no keyring, in either sandbox" {
    local kind
    needs_root
    make_probe
    altered_runfile "cp '$PWD/probe' kernel-open; echo ./probe >kernel-open/before.sh"
    for kind in bubblewrap chroot; do
        expect 0 nvbuild --kernel 6.12 --runfile altered.run --log compile.log --sandbox $kind
        same "$(grep -E '^(allowed|probed)' compile.log)" probed
    done
}

@test "a /dev/null that is a file, and a cache that is noexec, are named as the cause" {
    needs_root
    touch plain
    expect 1 unshare --mount sh -c "mount --bind plain /dev/null && nvbuild --kernel 6.12 --driver $DRIVER"
    said "/dev/null is not the device"
    expect 1 unshare --mount sh -c "mount -t tmpfs -o noexec none cache && nvbuild --kernel 6.12 --driver $DRIVER"
    said "mounted noexec"
}

@test "a setuid file in a runfile is an ordinary one in the sandbox" {
    build_altered 0 "chmod 6755 kernel-open/Makefile nvidia-smi" --keep-work
    same "$(find cache/work -name nvidia-smi | wc -l) $(find cache/work -perm /6000)" "1 "
}
