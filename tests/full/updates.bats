#!/usr/bin/env bats
# Debian 12 in a VM with a stand-in GPU, through real updates of its kernel and of the real driver.
# shellcheck source=tests/full/story.bash
source "$BATS_TEST_DIRNAME/story.bash"

OLD_DRIVER=535.274.02

kernel_in() { # SUITE [PLACE]
    nvbuild list kernels --os debian:12 --kernel-flavor cloud --json |
        jq -er --arg suite "$1" "[.kernels[] | select(.origin == \$suite and (.version | startswith(\"6.1.\")))][${2:--1}].release"
}

download_kernel() { # FOLDER
    local apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$PWD/lists"
        -o "Dir::Cache=$PWD/lists" -o Dir::State::status=/dev/null -o APT::Sandbox::User=root)
    # shellcheck disable=SC2016 # apt expands it
    echo "deb $(apt-get indextargets --format '$(REPO_URI)' "Label: Debian-Security" | sed -n 1p) bookworm-security main" >sources.list
    mkdir -p lists/partial "$1"
    "${apt[@]}" update
    (cd "$1" && "${apt[@]}" download linux-image-cloud-amd64 "linux-image-$BETWEEN" "linux-image-$SECOND")
}

# A flat repository, as release 0.2.0 advised.
publish() { # FOLDER DEB...
    local file
    mkdir -p "www/$1"
    # A part that has not changed has the same name.
    for file in "${@:2}"; do ln -f "$file" "www/$1"; done
    (cd "www/$1" && apt-ftparchive packages . >Packages && apt-ftparchive release . | gpg --batch --clearsign >../InRelease && mv ../InRelease .)
}

# Each folder has what the one before has.
publish_for_migration() {
    build_release 03b0ab5
    NVBUILD_MIRROR="$(TOP=$PWD/source every_mirror_at "$NOWHERE" | grep -Ev '^debian(-security)?=') $TEST_MIRRORS" \
        source/build/nvbuild --kernel "$FIRST" --driver "$OLD_DRIVER" --format deb -o released
    nvbuild --kernel "$BETWEEN" --driver "$OLD_DRIVER" --format deb -o 535-between
    nvbuild --kernel "$BETWEEN" --driver "$DRIVER" --format deb -o 550-between
    nvbuild --kernel "$SECOND" --driver "$OLD_DRIVER" --format deb -o 535-second
    publish released released/*.deb
    publish fix www/released/*.deb {535,550}-between/*.deb kernel/linux-image-"$BETWEEN"_*.deb
    publish rejected-fix www/fix/*.deb second/*.deb kernel/*.deb
    publish last-fix www/rejected-fix/*.deb 535-second/*.deb
}

# The VM starts with the kernel of the last point release, and the security archive has newer ones.
setup_file() {
    local version
    enter "$BATS_FILE_TMPDIR"
    needs_root
    FIRST=$(kernel_in bookworm)
    BETWEEN=$(kernel_in bookworm-security -2)
    SECOND=$(kernel_in bookworm-security)
    export FIRST BETWEEN SECOND GNUPGHOME=$WORK/gnupg
    mkdir -m 700 gnupg
    gpg --quiet --batch --passphrase '' --quick-generate-key publisher ed25519 sign never
    make_overlay "$FIRST" "$BETWEEN" "$SECOND"
    gpg --export >overlay/etc/apt/keyrings/drivers.gpg
    "$TOP/tests/fixtures/make-debian.sh" disk disk.raw bookworm overlay
    nvbuild --kernel "$FIRST" --driver "$DRIVER" --format deb,tar -o 550
    nvbuild --kernel "$SECOND" --driver "$DRIVER" --format deb -o second
    nvbuild --kernel "$FIRST" --driver "$OLD_DRIVER" -o 535
    download_kernel kernel
    publish first 550/*.deb
    publish new-kernel 550/*.deb kernel/*.deb
    publish new-modules 550/*.deb kernel/*.deb second/*.deb
    publish_for_migration
    gpgconf --kill gpg-agent
    for version in 535 550; do
        ln $version/*.tar.zst www/$version.tar.zst
        sha256 www/$version.tar.zst >www/$version.sha256
    done
}

@test "apt keeps back a kernel with no modules, takes both once they are published, and the driver loads after the reboot" {
    tell apt
    same "$output" "installed: $(running "$FIRST" "$DRIVER")
without modules: vmlinuz-$FIRST, installed
with modules: vmlinuz-$FIRST vmlinuz-$SECOND, installed
the fix: a small download, only modules on the disk, the same libcuda
before the reboot: $(running "$FIRST" "$DRIVER")
after the reboot: $(running "$SECOND" "$DRIVER")"
}

@test "a node updates itself from 535 to 550 under a job, and rolls back, with one version in all parts at each step" {
    tell agent
    same "$output" "installed: $(running "$FIRST" $OLD_DRIVER)
upgraded while it is held open: $(running "$FIRST" $OLD_DRIVER) $DRIVER waits
after a reboot: $(running "$FIRST" "$DRIVER")
rolled back: $(running "$FIRST" "$DRIVER") $OLD_DRIVER waits
after another reboot: $(running "$FIRST" $OLD_DRIVER)"
}

@test "a node of release 0.2.0 takes a kernel fix, an upgrade, a rollback and another fix, and runs the driver that it went back to" {
    tell migration
    same "$output" "installed: $(running "$FIRST" $OLD_DRIVER)
migrated: $(running "$FIRST" $OLD_DRIVER)
after the fix: $(running "$BETWEEN" $OLD_DRIVER)
after the upgrade: $(running "$BETWEEN" "$DRIVER")
after the rollback: $(running "$BETWEEN" $OLD_DRIVER)
with modules for the rejected driver: vmlinuz-$FIRST vmlinuz-$BETWEEN, installed
after another fix: $(running "$SECOND" $OLD_DRIVER)"
}

@test "lintian finds no error in the packages but what NVIDIA's files, a static agent and zstd cause" {
    local of_nvidia=binary-from-other-architecture,embedded-library,library-not-linked-against-libc
    of_nvidia+=,shared-library-is-executable,unstripped-binary-or-object
    expect 0 lintian --fail-on none --suppress-tags "$of_nvidia,statically-linked-binary" "$WORK"/550/*.deb
    # dpkg reads zstd, and only Debian's own archive takes no such package.
    no_match -P '^E:(?!.*malformed-deb-archive .*\.tar\.zst not)' <<<"$output"
    printed malformed-deb-archive
}
