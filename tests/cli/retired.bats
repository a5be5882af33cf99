#!/usr/bin/env bats
# Kernels that have left Debian's archive, from a look-alike of its snapshot service.
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

# Copies the archive to the snapshot service, with one more suite that has these kernels.
snapshot() { # TIME SUITE RELEASE=VERSION...
    local archive=www/snapshot/debian/$1 pair name
    mkdir -p "$archive/"{"pool/$2","dists/$2/main/binary-$ARCH"} www/snapshot/debian-security
    cp -rn "$FIXTURES"/www/debian/dists "$archive"
    ln -s "$FIXTURES/www/debian/pool/bookworm" "$archive/pool"
    ln -s "$FIXTURES/www/debian-security" "www/snapshot/debian-security/$1"
    for pair in "${@:3}"; do
        name=${pair%=*}
        dpkg-deb -R "$FIXTURES"/www/debian/pool/bookworm/linux-headers-*.deb package
        find package -depth -name '*6.1.0-5*' -execdir bash -c 'mv "$1" "${1//6.1.0-5/$2}"' _ {} "$name" \;
        find package -type l | while read -r link; do ln -sfn "$(readlink "$link" | sed "s/6.1.0-5/$name/")" "$link"; done
        sed -i "s/6.1.0-5/$name/; s/^Version:.*/Version: ${pair#*=}/; s/, linux-image.*//" package/DEBIAN/control \
            package/usr/src/*/include/generated/utsrelease.h
        dpkg-deb -Zgzip -b package "$archive/pool/$2" >/dev/null
        rm -r package
    done
    (cd "$archive" && apt-ftparchive packages "pool/$2" | xz -1 >"dists/$2/main/binary-$ARCH/Packages.xz")
    "$TOP/tests/fixtures/sign-suite.sh" "$FIXTURES/gnupg" archive "$archive/dists/$2" "$2" "Valid-Until: Wed, 08 May 2024 00:00:00 UTC"
}

@test "nvbuild --kernel 6.6 --driver 550.54 works as typed" {
    local version file
    serve
    snapshot 20240430T204500Z bookworm-backports 6.6.13+bpo=6.6.13-1~bpo12+1
    mkdir catalog
    printf '%s\n' "format: nvbuild-drivers" "version: 1" "drivers:" >catalog/drivers.yaml
    for version in 550.54.14 550.54.15; do
        file=$PWD/www/tesla/$version/NVIDIA-Linux-$MACHINE-$version.run
        "$TOP/tests/fixtures/make-runfile.sh" "$file" $version
        echo "  - {version: $version, runfiles: {$MACHINE: {tree: tesla, size: $(stat -c %s "$file"), sha256: $(sha256 "$file")}}}"
    done >>catalog/drivers.yaml
    NVBUILD_RECIPES+=,$PWD/catalog
    expect 0 nvbuild --kernel 6.6 --driver 550.54
    said "Debian 12 (bookworm)" "550.54.15, the newest 550.54 release" \
        "6.6.13+bpo-$ARCH (6.6.13, general flavor), from bookworm-backports in the snapshot of 20240501" \
        "other systems that ship 6.6, for --os: azurelinux, flatcar, talos"
    expect 0 nvbuild verify "out/nvidia-550.54.15-open-compute-debian12-6.6.13+bpo-$ARCH-$MACHINE.tar.zst"
    expect 0 nvbuild --lock out/*.lock.json --cache empty -o again
    diff out/SHA256SUMS again/SHA256SUMS
}

@test "for that command, the shipped recipes ask for the real URLs and hashes" {
    local hash=2e859ae5f912a9a47aaa9b2d40a94a14f6f486b5d3b67c0ddf8b72c1c9650385
    [ "$MACHINE" = x86_64 ] || hash=49072d0c36ed85c7d8046776d34886f9ede9a6e4f46d5c7d533e8a8921d94cc1
    url_of() { cat "$TOP"/recipes/{drivers,os/debian}.yaml | sed 's/^format:/---\n&/' | yaml | jq -r --arg name "$1" 'map(.mirrors[$name].url | select(.))[0]'; }
    serve
    snapshot 20240430T204500Z bookworm-backports 6.6.13+bpo=6.6.13-1~bpo12+1
    expect 0 nvbuild resolve --kernel 6.6 --driver 550.54
    json_is '.inputs[0] | [.sha256, .locations[0].mirror, .locations[0].path]' \
        "[\"$hash\",\"nvidia-tesla\",\"550.54.15/NVIDIA-Linux-$MACHINE-550.54.15.run\"]"
    same "$(url_of nvidia-tesla)" https://us.download.nvidia.com/tesla
    same "$(url_of debian-snapshot)" https://snapshot.debian.org/archive
    contains "$(requests InRelease)" /snapshot/debian/20240501T000000Z/dists/bookworm{,-backports}/InRelease \
        /snapshot/debian-security/20240501T000000Z/dists/bookworm-security/InRelease
}

@test "a snapshot's signature is checked like a mirror's, and a service that is down is worth a retry" {
    serve
    snapshot 20240430T204500Z bookworm-backports 6.6.13+bpo=6.6.13-1~bpo12+1
    "$TOP/tests/fixtures/sign-suite.sh" "$FIXTURES/gnupg" stranger www/snapshot/debian/*/dists/bookworm-backports bookworm-backports
    expect 6 nvbuild resolve --kernel 6.6 --driver "$DRIVER"
    said "has no signature by a trusted key"
    expect 4 nvbuild resolve --kernel 6.6 --driver "$DRIVER" --mirror "debian-snapshot=$NOWHERE"
    expect 3 nvbuild resolve --kernel 6.1.3 --driver "$DRIVER" --mirror "debian-snapshot=$NOWHERE"
    said "could not be searched" "The nearest: 6.1.0-5"
}

@test "any kernel that the archive once had is found by bisecting the snapshots" {
    kernel_for() { nvbuild resolve --os debian:12 --kernel "$1" --driver "$DRIVER" | jq -r '.kernels[0].release'; }
    serve
    # Today's archive has moved on to a later series.
    snapshot 20230801T000000Z bookworm-backports 6.3.7+bpo=6.3.7-1
    snapshot 20231001T000000Z bookworm-backports 6.4.4+bpo=6.4.4-1
    snapshot 20231009T000000Z bookworm-backports 6.4.13+bpo=6.4.13-1
    snapshot 20231101T000000Z bookworm-backports 6.5.3+bpo=6.5.3-1
    snapshot 20250101T000000Z bookworm-backports 6.11.5+bpo=6.11.5-1
    cp -r www/snapshot/debian/20250101T000000Z/dists/bookworm-backports www/debian/dists
    "$TOP/tests/fixtures/sign-suite.sh" "$FIXTURES/gnupg" archive www/debian/dists/bookworm-backports bookworm-backports
    same "$(kernel_for 6.4.4)" "6.4.4+bpo-$ARCH"
    [ "$(requests dists/bookworm/InRelease | wc -l)" -le 16 ]
    same "$(kernel_for "6.3.7+bpo-$ARCH")" "6.3.7+bpo-$ARCH"
    same "$(kernel_for 6.4)" "6.4.13+bpo-$ARCH"
    expect 3 nvbuild resolve --os debian:12 --kernel 6.4.5 --driver "$DRIVER"
    : >server/requests
    expect 3 nvbuild resolve --os debian:12 --kernel 6.99 --driver "$DRIVER"
    no_output requests /snapshot/
}
