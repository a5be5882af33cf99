# For tests that build the real driver against Debian's real archive.
# shellcheck source=tests/helpers.bash
source "$(dirname "${BASH_SOURCE[0]}")/helpers.bash"

export DRIVER=550.163.01 MANIFEST=usr/share/nvbuild/manifest.json

# Moves to a folder that every user can write to, with the cache and the key in WORK. Debian's
# archive is the only source left on: the host's apt mirror, or what NVBUILD_MIRROR names.
enter() { # FOLDER
    local mirrors=${TEST_MIRRORS-${NVBUILD_MIRROR:-}}
    isolate
    export TEST_MIRRORS=$mirrors WORK=$BATS_FILE_TMPDIR
    export NVBUILD_MIRROR
    NVBUILD_MIRROR="$(every_mirror_at "$NOWHERE" | grep -Ev '^debian(-security)?=') $mirrors"
    export HOME=$WORK NVBUILD_CACHE=$WORK/cache NVBUILD_KEY=$WORK/test.key NVBUILD_CERT=$WORK/test.crt
    PATH=$WORK/bin:$PATH
    cd "$1" || return
    chmod 777 .
    as_user 65534
    [ ! -e "$WORK/bin" ] || return 0
    install -D "$TOP/build/nvbuild" "$WORK/bin/nvbuild"
    openssl req -x509 -newkey rsa:3072 -nodes -subj "/CN=test key" -keyout "$NVBUILD_KEY" \
        -out "$NVBUILD_CERT" 2>/dev/null
    chmod 644 "$NVBUILD_KEY"
}

setup() {
    enter "$BATS_TEST_TMPDIR"
}

# Builds into FOLDER/out and unpacks into FOLDER/root. FOLDER/peak gets nvbuild's own peak memory
# in kB, as the kernel accounts it, without the compilers that it starts.
real_build() { # FOLDER COMMAND...
    local folder=$1 pid peak
    mkdir -m 777 "$folder"
    "${@:2}" -o "$folder/out" 2>"$folder/messages" 3>&- &
    pid=$!
    while peak=$(awk '$1 == "VmHWM:" { print $2 }' "/proc/$pid/status" 2>/dev/null) && [ -n "$peak" ]; do
        echo "$peak" >"$folder/peak"
        sleep 0.05
    done
    wait "$pid" || { cat "$folder/messages" && return 1; }
    unpack "$(find "$folder/out" -name '*.tar.zst' ! -name '*.gke.*')" "$folder/root"
}

check_memory() { # FOLDER
    echo "# nvbuild's peak memory: $(($(cat "$1/peak") * 1024 / 1000000)) MB" >&3
    [ $(($(cat "$1/peak") * 1024)) -lt 400000000 ]
}

# Unpacks a build's headers, toolchain and kernel image into FOLDER/target, with dpkg.
unpack_target() { # FOLDER
    local hash
    "${AS_USER[@]}" nvbuild fetch --lock "$1"/out/*.lock.json
    mkdir -p "$1"/target/usr/{bin,lib,lib64,sbin} "$1/target/work"
    ln -s usr/{bin,lib,lib64,sbin} "$1/target"
    for hash in $(jq -r '.inputs[] | select(.type == "deb" and .role != "guest") | .sha256' "$1"/out/*.lock.json); do
        dpkg-deb --fsys-tarfile "$NVBUILD_CACHE/sha256/$hash" | tar -x --keep-directory-symlink -C "$1/target"
    done
}

manifest() { jq -cr "$2" "$1/root/$MANIFEST"; }

# The kernel's own sign-file, run in the target's userland, must make each module's very bytes.
check_sign_file() { # FOLDER
    local release hash module count=0
    release=$(manifest "$1" '.kernels[0].release')
    hash=$(sed -n 's/^CONFIG_MODULE_SIG_HASH="\(.*\)"/\1/p' "$1/target/boot/config-$release")
    mkdir work
    cp "$NVBUILD_KEY" "$NVBUILD_CERT" work
    for module in "$1/root/usr/lib/modules/$release"/updates/nvidia/*; do
        split_module "$module" work/module
        bwrap --unshare-all --ro-bind "$1/target" / --bind work /work --chdir /work \
            "/lib/modules/$release/build/scripts/sign-file" "$hash" test.key test.crt module.ko
        cmp work/module.ko work/module.signed
        count=$((count + 1))
    done
    same "$count" "$(manifest "$1" '.kernels[0].builds[0].modules | length')"
}

# With the kernel's own modules around it, and its own table of symbols and CRCs.
check_depmod() { # FOLDER
    local release modules symvers
    release=$(manifest "$1" '.kernels[0].release')
    modules=$1/target/lib/modules/$release
    symvers=$1/target/usr/src/linux-headers-$release/Module.symvers
    cp -r "$1/root/usr/lib/modules/$release/updates" "$modules"
    expect 0 depmod -e -E "$symvers" -b "$1/target" "$release"
    never_said "unknown symbol" "disagrees about version" updates/nvidia
    grep -q '^updates/nvidia/nvidia-uvm.ko.*: .*updates/nvidia/nvidia.ko' "$modules/modules.dep"
    # It would have noticed.
    rm "$modules"/updates/nvidia/nvidia.ko*
    expect 0 depmod -e -E "$symvers" -b "$1/target" "$release"
    said "needs unknown symbol"
}

# Runs `nvbuild test` with no key at hand.
boot() { # STATUS ARTIFACT [OPTION...]
    expect "$1" "${AS_USER[@]}" env -u NVBUILD_KEY -u NVBUILD_CERT nvbuild test --json "${@:2}"
}

# Makes WORK/small.run, a small driver that does all that `nvbuild test` checks.
make_small_driver() {
    export SMALL=$WORK/small.run
    "$TOP/tests/fixtures/make-runfile.sh" "$SMALL" 900.10.01 zstd "$TOP/tests/fixtures/working-driver/make.sh"
}

# After a build into ./out: it was accelerated, with a precompiled header and no fallback.
was_accelerated() {
    said "of the files used a precompiled header"
    never_said "stock build" " 0 of the files"
    same "$(nvbuild inspect --json out/*.tar.zst | jq -c '.kernels[0].builds[0] | [.accelerated, .fell_back]')" "[true,null]"
}

# After boot: checks with these in their names ran, and passed.
passed() { contains "$(jq -r '.checks[] | select(.result == "pass").name' <<<"$output")" "$@"; }

teardown() {
    [ ! -f "$BATS_TEST_TMPDIR/started" ] || xargs kill -9 <"$BATS_TEST_TMPDIR/started" 2>/dev/null || true
}
