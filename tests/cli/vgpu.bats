#!/usr/bin/env bats
# vGPU guest drivers, from a mock runfile: their builds, the choice between them and the others, and their license.
# shellcheck source=tests/cli/updates.bash
source "$BATS_TEST_DIRNAME/updates.bash"

UNITS=root/usr/lib/systemd/system

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    export GUEST=$PWD/guest.run
    RUNFILE_EDITION=grid-aws "$TOP/tests/fixtures/make-runfile.sh" "$GUEST" "$DRIVER" zstd "$TOP/tests/fixtures/make-guest.sh"
    nvbuild --kernel 6.12 --runfile "$GUEST" --gpu g6f.large --format tar,sysext,deb -o guest 2>messages
    build --modules both --format tar,deb -o plain
    make_driver 901.1
}

put() { nvbuild install "$BATS_FILE_TMPDIR/$1"/*.tar.zst --root root; }
runs() { reboot && node start && same "$(<root/sys/module/nvidia/version) $([ ! -e root/usr/bin/nvidia-gridd ] || echo guest)" "$1 ${2:-}"; }
slice() { { head -c 52 /dev/zero && printf '\x40' && head -c 11 /dev/zero && printf '\x09\x00\x10VF'; } >"$DEVICE/config"; }

@test "a guest runfile builds like any other, with its daemons and libraries, under names of its own" {
    local file
    lacks "$(<"$BATS_FILE_TMPDIR/messages")" "new type" "left out"
    for file in "$BATS_FILE_TMPDIR"/guest/*.{tar.zst,raw,deb}; do expect 0 nvbuild verify "$file"; done
    ls "$BATS_FILE_TMPDIR"/guest/{nvidia-*-grid-aws-*.tar.zst,nvbuild-nvidia-900-open-grid-aws-general_*}
    no_output comm -12 <(ls "$BATS_FILE_TMPDIR"/guest) <(cd "$BATS_FILE_TMPDIR"/plain && ls -- *.deb)
    unpack "$BATS_FILE_TMPDIR"/guest/*.tar.zst root
    ls -L root/usr/bin/nvidia-{gridd,topologyd} "root/$LIBRARIES"/nvidia/gridd/{libFlxCore64.so,libnvidia-gridsw.so.1} \
        $UNITS/nvidia-start.service.wants/nvidia-{gridd,topologyd}.service
    [ ! -e root/etc/nvidia ]
    no_match -i grid <(tar -tf "$BATS_FILE_TMPDIR"/plain/*.tar.zst)
    expect 0 nvbuild --lock "$BATS_FILE_TMPDIR"/guest/*.lock.json --runfile "$GUEST" --driver 900-grid-aws --with gridd
    cmp out/*.tar.zst "$BATS_FILE_TMPDIR"/guest/*.tar.zst
}

@test "the catalog names a guest driver by its edition, and a wrong mix of driver, GPU and format is refused" {
    local type
    mkdir -p recipes cloud/drivers
    cp "$GUEST" "cloud/drivers/NVIDIA-Linux-x86_64-$DRIVER-grid-gcp.run"
    printf '%s\n' "format: nvbuild-drivers" "version: 2" \
        "guests: {grid-gcp: {mirror: google-drivers, path: 'drivers/{file}', hashes: {$DRIVER: $(sha256 "$GUEST")}}}" >recipes/guests.yaml
    guest() { nvbuild --kernel 6.12 --recipes recipes --recipes "$NVBUILD_RECIPES" --mirror "google-drivers=file://$PWD/cloud" "$@"; }
    expect 0 guest resolve --driver 900-grid-gcp --gpu g4-standard-6 --write-lock lock
    said "$DRIVER-grid-gcp"
    rm -r cache
    expect 0 nvbuild --lock lock --mirror "google-drivers=file://$PWD/cloud"
    ls out/*-grid-gcp-*.tar.zst
    printf '%s\n' "format: nvbuild-matrix" "version: 1" "kernels: [6.12]" "drivers: [900-grid-gcp, $DRIVER]" >both.yaml
    expect 0 nvbuild matrix both.yaml --dry-run --json --recipes recipes --recipes "$NVBUILD_RECIPES"
    json_is '[.targets[].build | endswith("-grid-gcp")]' '[true,false]'
    rm -r cache
    echo >>cloud/drivers/*
    expect 6 guest --driver 900-grid-gcp
    expect 3 guest --driver 900-grid
    said "$DRIVER-grid-gcp"
    expect 0 nvbuild list drivers --driver 580-grid --json
    json_is '[.drivers[].edition] | unique' '["grid","grid-gcp"]'
    for type in g6f.large g7f.2xlarge g4-standard-24 Standard_NV6ads_A10_v5 Standard_NC36lds_xl_RTXPRO6000BSE_v6; do
        expect 3 resolve --gpu $type
        said "vGPU guest driver" --runfile
    done
    for type in g7.48xlarge g4-standard-48; do expect 0 resolve --gpu $type; done
    expect 2 resolve --with gridd
    expect 3 guest --runfile "$GUEST" --format operator
    cp "$RUNFILE" "$DRIVER-grid.run"
    expect 6 guest --runfile "$DRIVER-grid.run"
    said "has no nvidia-gridd"
    build_altered 0 "$TOP/tests/fixtures/make-guest.sh"
    said "end in -grid.run"
}

@test "one root with both kinds takes the guest driver on a slice, and the other on a whole GPU" {
    local first
    for first in guest plain; do
        rm -rf root
        make_bare_node
        put $first && put guest && put plain
        runs "$DRIVER"
        slice
        runs "$DRIVER" guest
    done
    expect 3 node rollback
    put 901.1
    runs "$DRIVER" guest
    # A user other than root sees only this much.
    truncate -s 64 "$DEVICE/config"
    expect 0 node status --json
    json_is .update null
    runs 901.1
    echo 0x2c3a >"$DEVICE/device"
    echo 0x229d >"$DEVICE/subsystem_device"
    runs "$DRIVER" guest
    nvbuild-release --kernel 6.12.9 --runfile "$RUNFILE" -o older
    nvbuild install older/*.tar.zst --root root
    echo "6.12.9+deb13-$ARCH" >root/proc/sys/kernel/osrelease
    reboot
    expect 3 node start
    said "no modules for the running kernel"
}

@test "doctor explains a missing license and a host that refuses the guest, and never shows the token" {
    export SMI
    make_node "$BATS_FILE_TMPDIR"/guest/*.tar.zst
    gpu "$T4"
    slice
    kernel_logs "a quiet boot"
    simulate license 0
    node start
    expect 1 node doctor
    printed "the vGPU has no license" "nvidia-gridd is not running"
    simulate fabric-is-up # the stand-in systemctl then calls each unit active
    for SMI in bookworm trixie experimental; do
        expect 1 node doctor
        printed "There is no token in /etc/nvidia/ClientConfigToken"
    done
    echo top-secret | install -D /dev/stdin root/etc/nvidia/ClientConfigToken/top-secret.tok
    expect 1 node doctor
    printed "an expired token"
    lacks "$output$stderr$(node metrics)" top-secret
    simulate license 1
    expect 0 node doctor
    lacks "$output" license
    fault hidden
    kernel_logs "NVRM: Xid (PCI:0000:01:00): 78, pid=1, guest driver is not supported"
    expect 1 node status --json
    json_is '[.state, .action]' '["down","service"]'
    expect 1 node doctor
    printed "too old or too new for it (Xid 78)" "its own branch"
}

@test "push and publish say that a guest driver is not to be shared, and pull takes one only by its name" {
    needs_tool docker-registry
    start_registry
    export NVBUILD_PLAIN_HTTP=true
    expect 0 nvbuild push "$BATS_FILE_TMPDIR"/plain/*.tar.zst "$REGISTRY/gpu"
    never_said forbids
    expect 0 nvbuild push "$BATS_FILE_TMPDIR"/guest/*.tar.zst "$REGISTRY/gpu"
    said "license forbids sharing"
    make_root root
    expect 0 nvbuild pull "$REGISTRY/gpu" --from-root root -o whole
    cmp whole/*.tar.zst "$BATS_FILE_TMPDIR"/plain/*.tar.zst
    expect 0 nvbuild pull "$REGISTRY/gpu" --from-root root --driver 900-grid-aws -o slice
    cmp slice/*.tar.zst "$BATS_FILE_TMPDIR"/guest/*.tar.zst
    export GNUPGHOME=$PWD/gnupg
    mkdir -m 700 gnupg
    gpg -q --batch --passphrase '' --quick-gen-key packages rsa2048 sign
    expect 0 nvbuild publish "$BATS_FILE_TMPDIR"/guest/*.deb repository --gpg-key packages
    gpgconf --kill gpg-agent
    same "$(grep -c "license forbids sharing" <<<"$stderr")" 1
}

@test "on the types where EKS turns the GSP off, the agent does so too, unless the settings say otherwise" {
    make_bare_node
    put plain
    loads() { reboot && node start && calls "insmod.*/nvidia.ko" | grep -oE 'open|proprietary|Firmware=.' | xargs; }
    echo g6.xlarge | install -D /dev/stdin root/sys/class/dmi/id/product_name
    same "$(loads)" open
    echo g4dn.xlarge >root/sys/class/dmi/id/product_name
    same "$(loads)" "proprietary Firmware=0"
    configure health=off options.nvidia=NVreg_EnableGpuFirmware=1
    same "$(loads)" "proprietary Firmware=1"
    configure health=off flavor=open
    same "$(loads)" open
}
