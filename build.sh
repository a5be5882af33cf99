#!/bin/sh
# Installs the packages that are missing, compiles nvbuild, and runs it with these arguments.
#
#   ./build.sh --kernel 6.12 --driver 550.163.01
#   ./build.sh test          runs the tests; likewise test-full, bench and lint
set -eu

top=$(dirname "$0")

needed="bubblewrap ca-certificates debian-archive-keyring gcc gpgv libarchive-dev libc6-dev
    libcurl4-openssl-dev libelf-dev libext2fs-dev libjansson-dev libkmod-dev liblzma-dev libsolv-dev libsolvext-dev
    libssl-dev libyaml-dev libzstd-dev make pkgconf squashfs-tools zlib1g-dev"
case $(uname -m) in
aarch64) needed="$needed gcc-x86-64-linux-gnu libc6-dev-amd64-cross" ;;
*) needed="$needed gcc-aarch64-linux-gnu libc6-dev-arm64-cross" ;;
esac
for_vm="kmod ovmf qemu-system-x86 sbsigntool"
for_images="e2fsprogs fdisk kmod qemu-utils sbsigntool"
for_arm_vm="qemu-efi-aarch64 qemu-system-arm"
for_tests="apache2-utils apt-utils bats bzip2 createrepo-c cryptsetup-bin e2fsprogs faketime fdisk gpg gpg-agent ignition jq
    libcmocka-dev libseccomp-dev mawk openssl patch procps python3 python3-yaml rpm skopeo softhsm2 strace umoci
    xz-utils zstd"
for_full_tests="bc bison buildah busybox-static clang-19 cpio crun flex linux-source-6.12 lld-19 llvm-19 mmdebstrap podman
    qemu-user-static vagrant"
for_lint="clang-format clang-tidy cppcheck libcmocka-dev libseccomp-dev shellcheck"

install_missing() {
    if ! command -v apt-get >/dev/null; then
        echo "build.sh: this host has no apt; it needs the equivalents of:" "$@" >&2
        return
    fi
    for package; do
        shift
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
            set -- "$@" "$package"
    done
    [ $# -gt 0 ] || return 0
    echo "build.sh: installing" "$@" >&2
    as_root="env"
    if [ "$(id -u)" -ne 0 ]; then
        as_root=$(command -v sudo) || {
            echo "build.sh: there is no sudo; as root, run: apt-get install" "$@" >&2
            exit 1
        }
    fi
    # One broken source elsewhere need not stop the install.
    "$as_root" apt-get update -qq >&2 || true
    "$as_root" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@" >&2
}

run_make() {
    make -s -C "$top" -j"$(nproc)" "$@"
}

# shellcheck disable=SC2086 # the lists are split on purpose
case "$*" in
test | bench)
    install_missing $needed $for_vm $for_images $for_tests
    "$top/scripts/test-tools.sh"
    run_make "$1"
    ;;
test-full)
    install_missing $needed $for_vm $for_images $for_arm_vm $for_tests $for_full_tests
    "$top/scripts/test-tools.sh" etcd kubernetes-client kubernetes-node kubernetes-server packer
    run_make "$1"
    ;;
lint)
    install_missing $needed $for_lint
    run_make lint
    ;;
*)
    case ${1:-} in
    test) needed="$needed $for_vm $for_images" ;;
    image) needed="$needed $for_images" ;;
    esac
    case "$*" in *--verity*) needed="$needed cryptsetup-bin" ;; esac
    case "$*" in *fedora* | *fcos* | *.fc[0-9]* | *amzn* | *amazon* | *al2023*) needed="$needed rpm" ;; esac
    case "$*" in test*arm64* | test*aarch64*) needed="$needed $for_arm_vm" ;; esac
    install_missing $needed
    # stdout is nvbuild's alone, for --json.
    run_make >&2
    exec "$top/build/nvbuild" "$@"
    ;;
esac
