#!/bin/sh
# Installs the packages that are missing, compiles nvbuild, and runs it with these arguments.
#
#   ./build.sh --kernel 6.12 --driver 550.163.01
#   ./build.sh test          runs the tests; likewise test-full, coverage, fuzz, bench, lint, deb and release
#   ./build.sh live [OS...]  builds and boots each system against its real servers
set -eu

top=$(dirname "$0")

needed="bubblewrap ca-certificates debian-archive-keyring gcc gpg gpgv libarchive-dev libblkid-dev libc6-dev
    libcurl4-openssl-dev libdeflate-dev libelf-dev libext2fs-dev libgmp-dev libjansson-dev libkmod-dev liblzma-dev
    libsolv-dev libsolvext-dev libseccomp-dev libsquashfs-dev libssl-dev libyaml-dev libzstd-dev make nettle-dev
    pkgconf squashfs-tools zlib1g-dev"
case $(uname -m) in
aarch64) needed="$needed gcc-x86-64-linux-gnu libc6-dev-amd64-cross" ;;
*) needed="$needed gcc-aarch64-linux-gnu libc6-dev-arm64-cross" ;;
esac
for_vm="kmod ovmf qemu-system-x86 sbsigntool"
for_images="e2fsprogs fdisk kmod qemu-utils sbsigntool"
for_arm_vm="qemu-efi-aarch64 qemu-system-arm"
for_fuzz="clang fdisk gpg-agent jq libclang-rt-dev"
for_tests="apache2-utils apt-utils bats bzip2 cmark-gfm createrepo-c cryptsetup-bin curl dnf faketime git groff-base ignition
    libcmocka-dev lsb-release mawk openssl parallel patch procps python3 python3-apt python3-distro-info python3-yaml rpm selinux-utils skopeo softhsm2 strace umoci
    xz-utils zsh zstd fdisk gpg-agent jq"
for_deb="build-essential debhelper git"
for_release="mmdebstrap python3 umoci"
for_full_tests="ansible-core bc bison buildah busybox-static chromium cpio dwarves flex libdw-dev lintian mmdebstrap podman
    qemu-user-static rsync runc xfsprogs $for_deb $for_fuzz"
# Debian 12 and 13 have these. Elsewhere the full tests that need them are skipped.
where_offered="clang-19 linux-source-6.12 lld-19 llvm-19 vagrant"
for_lint="clang-format clang-tidy cppcheck flake8 libcmocka-dev shellcheck"

# Fedora's names for a Debian package; none where Fedora has nothing like it.
fedora_names() {
    case $1 in
    gcc-*-linux-gnu | *-cross) ;;
    debian-archive-keyring) echo debian-keyring ;;
    gpg) ;;
    gpgv) echo gnupg2 ;;
    libc6-dev) echo glibc-devel glibc-static ;;
    libcurl4-openssl-dev) echo libcurl-devel ;;
    libelf-dev) echo elfutils-libelf-devel ;;
    libext2fs-dev) echo e2fsprogs-devel ;;
    libgmp-dev) echo gmp-devel ;;
    nettle-dev) echo apt dpkg ;; # to unpack Debian's, as Fedora has no static one
    libjansson-dev) echo jansson-devel ;;
    libkmod-dev) echo kmod-devel ;;
    liblzma-dev) echo xz-devel ;;
    libsolvext-dev) ;;
    libsquashfs-dev) echo squashfs-tools-ng-devel ;;
    libssl-dev) echo openssl-devel ;;
    zlib1g-dev) echo zlib-devel ;;
    *-dev) echo "$1el" ;;
    pkgconf) echo pkgconf-pkg-config ;;
    cryptsetup-bin) echo veritysetup ;;
    fdisk) echo util-linux ;;
    ovmf) echo edk2-ovmf ;;
    qemu-efi-aarch64) echo edk2-aarch64 ;;
    qemu-system-arm) echo qemu-system-aarch64-core ;;
    qemu-system-x86) echo qemu-system-x86-core ;;
    qemu-utils) echo qemu-img ;;
    sbsigntool) echo sbsigntools ;;
    *) echo "$1" ;;
    esac
}

is_installed() {
    if [ "$manager" = dnf ]; then
        rpm -q --quiet --whatprovides "$1"
    else
        dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
    fi
}

install_missing() {
    manager=apt-get
    if ! command -v apt-get >/dev/null; then
        manager=dnf
        if ! command -v dnf >/dev/null; then
            echo "build.sh: this host has neither apt nor dnf; it needs the equivalents of:" "$@" >&2
            return
        fi
        # shellcheck disable=SC2046 # the names are split on purpose
        set -- $(for package; do fedora_names "$package"; done)
    fi
    for package; do
        shift
        is_installed "$package" || set -- "$@" "$package"
    done
    [ $# -gt 0 ] || return 0
    echo "build.sh: installing" "$@" >&2
    as_root="env"
    if [ "$(id -u)" -ne 0 ]; then
        as_root=$(command -v sudo) || {
            echo "build.sh: there is no sudo; as root, run: $manager install" "$@" >&2
            exit 1
        }
    fi
    if [ "$manager" = dnf ]; then
        "$as_root" dnf install -q -y --setopt=install_weak_deps=False "$@" >&2
        return
    fi
    # One broken source elsewhere need not stop the install. Two runs of this script take turns.
    "$as_root" flock "$0" apt-get update -qq >&2 || true
    "$as_root" env DEBIAN_FRONTEND=noninteractive flock -o "$0" apt-get install -qq -y --no-install-recommends "$@" >&2
}

# The tests repack the host's own packages, and ask its apt for the mirror.
require_apt() {
    command -v apt-get >/dev/null && return
    echo "build.sh: '$1' needs Debian 12 or later; use a container of it" >&2
    exit 1
}

# Ubuntu's AppArmor rule stops bubblewrap unless a profile exempts it, which only a try can tell.
require_sandbox() {
    rule=kernel.apparmor_restrict_unprivileged_userns
    [ "$(id -u)" -ne 0 ] && grep -qsx 1 "/proc/sys/kernel/${rule#*.}" || return 0
    command -v bwrap >/dev/null || install_missing bubblewrap
    bwrap --unshare-all --ro-bind / / true && return
    cat >&2 <<END
build.sh: AppArmor forbids the user namespaces in which nvbuild compiles a driver.
Allow them until the next boot, and run this again:
    sudo sysctl $rule=0
To allow them for good, also run:
    echo $rule=0 | sudo tee /etc/sysctl.d/60-user-namespaces.conf
END
    exit 1
}

# The agent is static, for both architectures, and few hosts have such libraries for both.
unpack_static_libraries() {
    for machine in x86_64:amd64 aarch64:arm64; do
        folder=$top/build/static/${machine%:*} compiler=${machine%:*}-linux-gnu-gcc
        [ "${machine%:*}" != "$(uname -m)" ] || compiler=gcc
        if [ -d "$folder" ] || ! command -v "$compiler" >/dev/null; then continue; fi
        case $("$compiler" -print-file-name=libhogweed.a) in /*) continue ;; esac
        mkdir -p "${folder%/*}"
        if "$top/scripts/debian-unpack.sh" --arch "${machine#*:}" "$folder.$$" bookworm libgmp-dev libjansson-dev liblzma-dev nettle-dev; then
            mv -T "$folder.$$" "$folder" 2>/dev/null || true
        else
            echo "build.sh: cannot get the agent's libraries for ${machine%:*}" >&2
        fi
        rm -rf "$folder.$$"
    done
}

run_make() {
    unpack_static_libraries
    make -s -C "$top" -j"$(nproc)" "$@"
}

case "$*" in test | test-full | test-full-* | coverage | fuzz | bench | lint | lint-deep | deb | release) require_apt "$1" ;; esac

case " $* " in
*" -h "* | *" --help "* | " --version " | *" --write-lock"* | *" --dry-run "*) ;;
" -"* | " build "* | " matrix "* | " image "* | " test " | " test-full"* | " coverage " | " bench " | " live "*) require_sandbox ;;
esac

# shellcheck disable=SC2086 # the lists are split on purpose
case "$*" in
test | coverage | bench)
    install_missing $needed $for_vm $for_images $for_tests
    "$top/scripts/test-tools.sh"
    [ "$1" != bench ] || "$top/scripts/test-tools.sh" kubernetes-node
    run_make "$1"
    ;;
test-full | test-full-*)
    install_missing $needed $for_vm $for_images $for_arm_vm $for_tests $for_full_tests
    for name in $where_offered; do
        if apt-cache show "$name" 2>/dev/null | grep -q .; then install_missing "$name"; fi
    done
    "$top/scripts/test-tools.sh" etcd kubernetes-client kubernetes-node kubernetes-server packer
    run_make "$1"
    ;;
live | "live "*)
    [ "$(uname -m)" != aarch64 ] || for_vm="$for_vm $for_arm_vm"
    install_missing $needed $for_vm jq rpm
    run_make >&2
    shift
    exec "$top/scripts/live-check.sh" "$@"
    ;;
fuzz)
    install_missing $needed $for_fuzz
    run_make fuzz
    ;;
deb)
    install_missing $needed $for_deb
    run_make deb
    ;;
release)
    install_missing $needed $for_deb $for_release
    run_make release
    ;;
lint | lint-deep)
    install_missing $needed $for_lint
    run_make "$1"
    ;;
*)
    case ${1:-} in
    test) needed="$needed $for_vm $for_images" ;;
    image) needed="$needed $for_images" ;;
    esac
    case "$*" in *--verity*) needed="$needed cryptsetup-bin" ;; esac
    case "$*" in
    *fedora* | *fcos* | *.fc[0-9]* | *amzn* | *amazon* | *al2023* | *centos* | *rhel* | *.el[0-9]*) needed="$needed rpm" ;;
    esac
    case "$*" in test*arm64* | test*aarch64*) needed="$needed $for_arm_vm" ;; esac
    install_missing $needed
    # stdout is nvbuild's alone, for --json.
    run_make >&2
    exec "$top/build/nvbuild" "$@"
    ;;
esac
