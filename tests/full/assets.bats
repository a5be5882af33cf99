#!/usr/bin/env bats
# The files of `make release`, on systems that have no compiler.
# shellcheck source=tests/full/fresh.bash
source "$BATS_TEST_DIRNAME/fresh.bash"

make_release() { # FOLDER
    git clone -q "file://$WORK/origin.git" "$1"
    env -u MAKEFLAGS "$1/build.sh" release >"$1.log" 2>&1 || { tail -n 30 "$1.log" && false; }
}

setup() {
    enter "$BATS_TEST_TMPDIR"
    needs_root
    RELEASE=$WORK/first/build/release
    [ -e "$RELEASE/SHA256SUMS" ] || make_release "$WORK/first"
}

@test "another checkout makes the same bytes, which name neither this host's mirror nor the checkout" {
    (umask 077 && make_release second)
    sed 's/^/# /' "$RELEASE/SHA256SUMS" >&3
    diff "$RELEASE/SHA256SUMS" second/build/release/SHA256SUMS
    (cd "$RELEASE" && sha256sum --check --quiet SHA256SUMS)
    needs_tool syft
    expect 0 env SYFT_CHECK_FOR_APP_UPDATE=false syft convert -q "$RELEASE"/*.spdx.json -o syft-table
    printed libcurl4 nettle bubblewrap
    mkdir layout
    tar -xf "$RELEASE"/*.oci.tar -C layout
    layers_of layout | xargs zcat "$RELEASE"/*.tar.gz | no_match -acF "$WORK"
    same "$(tar -xOf "$(layers_of layout)" ./etc/apt/sources.list | cut -d' ' -f2)" \
        "$(sed -En '/^  debian(-security)?:$/{ n; s/.*url: //p }' "$TOP/recipes/os/debian.yaml")"
}

@test "the archive runs the main job on Debian 12, 13 and forky, with only the packages that its README names" {
    local codename
    for codename in bookworm trixie forky; do
        fresh_root $codename
        tar -xzf "$RELEASE"/*.tar.gz -C $codename/opt --strip-components 1
        expect 0 inside $codename sh -ec "apt-get update -qq; $(grep '^ *apt-get install' $codename/opt/README) -qq -y"
        run ! inside $codename sh -c 'command -v cc || command -v gcc || command -v make'
        # The downloads are shared, and each compiles.
        expect 0 inside $codename env -C /opt NVBUILD_CACHE=/mnt/cache NVBUILD_KEY=/mnt/test.key NVBUILD_CERT=/mnt/test.crt NVBUILD_REBUILD=true \
            sh -c "$(grep '^ *bin/nvbuild' $codename/opt/README)"
        never_said "stock build"
        said "4 open modules for"
        expect 0 nvbuild verify $codename/opt/out/*.tar.zst
        echo "# $codename: $(sha256 $codename/opt/out/*.tar.zst) $output" >&3
    done
    cmp {bookworm,trixie}/opt/out/*.tar.zst
    cmp {bookworm,forky}/opt/out/*.tar.zst
}

@test "the archive needs no C library of the host, and its cache tells its program from the loader" {
    mkdir -p root/{bin,opt,proc,tmp}
    cp /bin/busybox root/bin
    chroot root /bin/busybox --install -s /bin
    tar -xzf "$RELEASE"/*.tar.gz -C root/opt --strip-components 1
    ln -s /opt/bin/nvbuild root/bin
    expect 0 strace -f -o trace -e trace=openat bwrap --bind root / --proc /proc --setenv PATH /bin nvbuild cache info --cache /tmp/cache
    same "$(grep -c '"/opt/lib/nvbuild/nvbuild"' trace)" 2
    no_match self/exe trace
    no_output python3 "$TOP/tests/tools/manual.py" links root/opt/share/doc/nvbuild/{,docs/}*.md
}

@test "the builder image runs under podman, and has what the templates call" {
    containers() { podman --runtime runc --root "$PWD/storage" --runroot "$PWD/run" --storage-driver vfs --cgroup-manager cgroupfs --events-backend none "$@"; }
    # shellcheck disable=SC2016 # the inner shell expands it
    expect 0 containers run --rm --network none --ulimit nofile=4096:4096 --ulimit nproc=4096:4096 "oci-archive:$(echo "$RELEASE"/*.oci.tar)" sh -ec \
        'nvbuild version; for name in apt-ftparchive createrepo_c gpg-agent jq qemu-system-x86_64 rclone rpmsign; do command -v $name; done; ! command -v gcc'
    same "${lines[0]}" "$(nvbuild version)"
}

@test "the action's script prepares a fresh system, and takes no archive whose provenance fails" {
    fresh_root trixie
    mkdir trixie/runner
    # No GitHub can be reached, so this stands in for its client.
    # shellcheck disable=SC2016 # the script expands them
    printf '%s\n' '#!/bin/sh' 'echo "$*" >>/runner/calls' '[ "$1" = release ] || exit "$VERDICT"' 'cp "/mnt/first/build/release/$7" "$9"' |
        install /dev/stdin trixie/usr/bin/gh
    action() { inside trixie env "VERDICT=$1" RUNNER_TEMP=/runner GITHUB_PATH=/runner/path REPOSITORY=owner/name /nvbuild/scripts/action.sh; }
    expect 1 action 1
    [ ! -e trixie/runner/path ]
    expect 0 action 0
    contains "$(cat trixie/runner/calls)" "release download v$(nvbuild version | cut -d' ' -f2) --repo owner/name" "attestation verify"
    expect 0 inside trixie "$(cat trixie/runner/path)/nvbuild" resolve --kernel 6.12 --driver "$DRIVER" --cache /mnt/cache
}
