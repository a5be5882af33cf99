# Gives each test its own folder, cache and server, with every mirror on loopback.
# shellcheck source=tests/helpers.bash
source "$(dirname "${BASH_SOURCE[0]}")/../helpers.bash"

ARCH=$(dpkg --print-architecture)
MACHINE=$(uname -m)
export ARCH MACHINE
export KERNEL=6.12.10+deb13-$ARCH DRIVER=900.10.01
export RUNFILE=$FIXTURES/www/tesla/$DRIVER/NVIDIA-Linux-$MACHINE-$DRIVER.run
export LIBRARIES=usr/lib/$MACHINE-linux-gnu MODULES=usr/lib/modules/$KERNEL/updates/nvidia
export MANIFEST=usr/share/nvbuild/manifest.json

enter() { # FOLDER
    isolate
    cd "$1" || return
    mkdir -p tmp
    chmod 777 . tmp
    PATH=$FIXTURES/bin:$PATH
    export HOME=$PWD/home TMPDIR=$PWD/tmp no_proxy=127.0.0.1
    unset XDG_CACHE_HOME XDG_STATE_HOME http_proxy https_proxy all_proxy HTTPS_PROXY ALL_PROXY NO_PROXY
    export NVBUILD_CACHE=$PWD/cache NVBUILD_RECIPES=$FIXTURES/recipes NVBUILD_RETRIES=0
    # A test that builds twice means to compile twice. cache-reuse.bats turns this off.
    export NVBUILD_REBUILD=true
    export NVBUILD_KEY=$FIXTURES/test.key NVBUILD_CERT=$FIXTURES/test.crt
    use_mirror "file://$FIXTURES/www"
}

use_mirror() { # URL
    export NVBUILD_MIRROR
    NVBUILD_MIRROR="$(every_mirror_at "$1") debian=$1/debian debian-security=$1/debian-security
        debian-snapshot=$1/snapshot nvidia-tesla=$1/tesla nvidia-xfree86=$1/xfree86
        nvidia-redist=$1/redist"
}

# Serves a private copy of the mirror, ./www, and sets URL.
serve() { # [CERTIFICATE KEY [CLIENTS_CA required|optional]]
    local scheme=http state=server
    [ $# -eq 0 ] || scheme=https state=tls-server
    if [ ! -d www ]; then
        cp -as "$FIXTURES/www" www
        cp -r --remove-destination "$FIXTURES/www/debian/dists" www/debian
    fi
    mkdir "$state"
    python3 "$TOP/tests/tools/server.py" www "$state" "$@" >"$state/log" 2>&1 3>&- &
    echo $! >>started
    eventually test -s "$state/port"
    URL=$scheme://127.0.0.1:$(cat "$state/port")
    [ $# -ne 0 ] || use_mirror "$URL"
}

# These write NAME.pem and NAME-key.pem.
make_ca() { # NAME [OPTION...]
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj "/CN=$1" -keyout "$1-key.pem" -out "$1.pem" \
        "${@:2}" 2>/dev/null
}

certify() { # NAME CA DAYS [OPTION...]
    make_ca "$1" -CA "$2.pem" -CAkey "$2-key.pem" -days "$3" -addext basicConstraints=CA:FALSE "${@:4}"
}

misbehave() { printf '%s\n' "$@" >server/rules; }
requests() { grep -F -- "$1" server/requests || [ $? -eq 1 ]; }

setup() {
    enter "$BATS_TEST_TMPDIR"
}

teardown() {
    [ ! -f "$BATS_TEST_TMPDIR/started" ] || xargs kill <"$BATS_TEST_TMPDIR/started" 2>/dev/null || true
    rm -rf "$BATS_TEST_TMPDIR/cache"
}

build() { nvbuild --kernel 6.12 --driver "$DRIVER" "$@"; }
resolve() { nvbuild resolve --kernel 6.12 --driver "$DRIVER" "$@"; }

# The release build, as a sanitized one cannot be traced.
# shellcheck disable=SC2154 # bats sets output
check_faults() { # SEED POINTS
    serve
    expect 0 unshare --map-root-user --mount env TMPDIR=disk/tmp NVBUILD_REBUILD=false python3 "$TOP/tests/tools/faults.py" "$@" \
        nvbuild-release --kernel 6.12 --driver "$DRIVER" --format tar,sysext,operator --cache disk/cache -o disk/out
    same "$(grep -c ": status " <<<"$output")" "$2"
}

check_mutations() { # SEED COUNT
    needs_root
    make_kernel_tree tree-source 6.18.4-talos
    NVBUILD_REBUILD=false
    nvbuild-release --kernel-tree tree-source --driver "$DRIVER" --format talos
    nvbuild-release --kernel 6.12 --driver "$DRIVER" --format tar,gke,sysext,operator
    nvbuild-release --kernel 6.12 --driver "$DRIVER" --format sysext --verity
    expect 0 python3 "$TOP/tests/tools/mutations.py" "$@" nvbuild-release "$NVBUILD_CERT" out/*.{tar.zst,raw,tar}
    echo "# $output" >&3
}

# The fixtures' package scripts and runfiles all start a program that leaves a mark.
starts_no_script() { # OPTION...
    expect 0 strace -f -s 200 -o trace -e trace=execve nvbuild-release "$@"
    grep -q kbuild.sh trace
    run -1 grep -e package-script-ran -e was-executed trace
}

# Makes ./altered.run, from a tree that the shell command has changed.
altered_runfile() { # COMMAND
    "$TOP/tests/fixtures/make-runfile.sh" "$PWD/altered.run" "$DRIVER" zstd "$1"
}

build_altered() { # STATUS COMMAND [OPTION...]
    altered_runfile "$2"
    expect "$1" nvbuild --kernel 6.12 --runfile altered.run "${@:3}"
}

# No output, no work folder, no temporary file, and every cache entry is what its name says.
left_nothing() {
    local file
    no_output find . -path './out/*' -o -path './cache/work/*' -o -path './tmp/*'
    for file in cache/sha256/*; do
        [ ! -e "$file" ] || same "$(sha256 "$file")" "${file##*/}"
    done
}

# Makes a built kernel's folder, with its own key, out of the mirror's stand-in headers.
make_kernel_tree() { # FOLDER RELEASE [CONFIG...]
    local headers=unpacked/usr/src/linux-headers-$KERNEL
    dpkg-deb -x "$FIXTURES"/www/debian-security/pool/*/"linux-headers-$KERNEL"_*.deb unpacked
    mkdir -p "$1"/{certs,include/config,scripts/mod}
    cp -r "$headers"/. "$headers-common"/. "$1"
    printf 'VERSION = 6\nPATCHLEVEL = 18\nSUBLEVEL = 4\n' >"$1/Makefile"
    printf 'CONFIG_%s\n' "${@:3}" MODULES=y PCI=y MMU_NOTIFIER=y MODULE_SIG_FORCE=y \
        'MODULE_SIG_KEY="certs/signing_key.pem"' \
        "$([ "$ARCH" = amd64 ] && echo X86_64 || echo ARM64)=y" | cat - "$headers/.config" |
        awk -F= '!seen[$1]++' | tee "$1/include/config/auto.conf" >"$1/.config"
    echo "#define UTS_RELEASE \"$2\"" >"$1/include/generated/utsrelease.h"
    echo "/* generated */" >"$1/include/generated/autoconf.h"
    printf '#!/bin/sh\n' | install /dev/stdin "$1/scripts/mod/modpost"
    cat "$FIXTURES"/other.{key,crt} >"$1/certs/signing_key.pem"
    openssl x509 -in "$FIXTURES/other.crt" -outform DER -out "$1/certs/signing_key.x509"
    rm -r unpacked
}

# A root file system that `install` accepts.
make_root() { # FOLDER [ID VERSION]
    mkdir -p "$1"/{usr/{bin,sbin,"lib/modules/$KERNEL"},etc,var/lib/dpkg/{info,updates}}
    ln -s usr/{bin,lib} "$1"
    cp /bin/sh "$1/usr/bin"
    printf 'ID=%s\nVERSION_ID="%s"\n' "${2:-debian}" "${3:-13}" >"$1/usr/lib/os-release"
    ln -s /usr/lib/os-release "$1/etc"
    touch "$1/usr/lib/modules/$KERNEL"/modules.{order,builtin,builtin.modinfo} "$1/var/lib/dpkg/status"
    depmod -b "$1" "$KERNEL"
    ldconfig -r "$1"
}

# Copies the host's programs, with their libraries, so that a package's scripts can run in the root.
give_programs() { # ROOT PROGRAM...
    local name file
    for name in "${@:2}"; do
        install -D "$(command -v "$name")" "$1/usr/bin/$name"
        for file in $(ldd "$1/usr/bin/$name" 2>/dev/null | grep -o '/[^ ]*'); do install -D "$file" "$1/$file"; done
    done
    mkdir -p "$1"/{dev,var/tmp}
    [ -e "$1/dev/null" ] || mknod -m 666 "$1/dev/null" c 1 3
}

# Writes ./node.yaml, the definition of a node image.
define() { printf '%s\n' "format: nvbuild-image" "version: 1" "$@" >node.yaml; }

# Makes a disk image for `base:`. It is laid out like Debian's cloud images: the root is the first entry and the last on the disk.
make_base() { # FILE MEBIBYTES [LABEL]
    [ -d root ] || make_root root
    printf '%s\n' "Package: linux-image-$KERNEL" "Status: install ok installed" "Architecture: $ARCH" "Version: 1" \
        "Maintainer: none" "Description: test" "Source: linux-signed-$ARCH (1+1)" "" >root/var/lib/dpkg/status
    [ ! -e more-packages ] || cat more-packages >>root/var/lib/dpkg/status
    mkdir -p root/etc/apt
    echo secret | install -m 640 /dev/stdin root/etc/shadow
    truncate -s $(($2 + 4))M "$1"
    printf '%s\n' "label: ${3:-gpt}" "start=3MiB, size=$2MiB" "start=1MiB, size=1MiB" | sfdisk -q "$1"
    mke2fs -q -t ext4 -E offset=$((3 << 20)) -d root "$1" "$2M"
}

commands() { nvbuild-release --help | sed -n '/^Commands:/,/^$/s/^  \([a-z][a-z]*\) .*/\1/p'; }

package_has() { # ROOT PACKAGE PATH...
    printf '%s\n' /. "${@:3}" | install -D -m 644 /dev/stdin "$1/var/lib/dpkg/info/$2.list"
}

# Runs nvbuild, or the release in FOLDER/source, with every mirror that it knows at the fixtures in FOLDER/old.
with_mirror_of() { # FOLDER COMMAND...
    local TOP=$TOP NVBUILD_MIRROR
    [ "$2" = nvbuild ] || TOP=$1/source
    use_mirror "file://$1/old/www"
    NVBUILD_RECIPES=$1/old/recipes "${@:2}"
}
