#!/usr/bin/env bats
# The policy model's sequences, through the real agent, apt and dnf.
# shellcheck source=tests/cli/updates.bash
source "$BATS_TEST_DIRNAME/../cli/updates.bash"
# shellcheck source=tests/cli/fixtures.bash
source "$BATS_TEST_DIRNAME/../cli/fixtures.bash"
# shellcheck source=tests/cli/managers.bash
source "$BATS_TEST_DIRNAME/../cli/managers.bash"

setup_file() { make_fixtures; }

# Every build of the model for these three kernels. The revision puts them in the model's order.
build_all() { # FORMATS KERNEL...
    local line number signer key options revision program
    printf '%s\n' "${@:2}" >kernels.txt
    for number in 0 1 2; do
        revision=0
        for line in 900.1 900.2 900.2-agent 900.2-patched 901.1 901.2; do
            options=(--kernel "${*:number+2:1}" --runfile "../${line%-*}.run" --format "$1") program=nvbuild-release
            [[ $line == 901* ]] || options+=(--modules both)
            [[ $line != *patched ]] || options+=(--patch ../fix.patch)
            [[ $line != *agent ]] || program=../later-nvbuild
            for signer in a b; do
                key=$FIXTURES/$([ $signer = a ] && echo test || echo other) revision=$((revision + 1))
                "$program" "${options[@]}" --package-revision $revision --key "$key.key" --cert "$key.crt" -o "$line-$number-$signer" --json >report.json
                mv report.json "$line-$number-$signer"
            done
        done
    done
}

prepare_apt() {
    local number=0 release
    build_all tar,deb "6.12."{3,9,10}"+deb13-$ARCH"
    make_bare_node
    rm -r "root/usr/lib/modules/$KERNEL"
    mkdir -p root/{etc/apt/{apt.conf,preferences}.d,var/{lib/apt/lists,cache/apt/archives}/partial,var/log/apt}
    while read -r release; do
        make_kernel_packages "$release" "${release%+*}-1"
        install -D -t kernel-$((number++)) {image,meta}-"$release".deb
    done <kernels.txt
    make_package_at kernel-0/kmod kmod 1
    make_package_at kernel-0/libc6 libc6 1
    echo "linux-image-$ARCH" >first.txt
}

prepare_dnf() {
    local number=0 release
    make_lookalikes
    NVBUILD_RECIPES=$PWD/alike/recipes,$FIXTURES/recipes
    use_mirror "file://$PWD/alike/www"
    build_all rpm "6.17."{1,5,9}"-300.fc43.$MACHINE"
    make_bare_dnf_root
    echo /usr/lib64 >root/etc/ld.so.conf
    furnish_node
    gpu "$T4"
    configure health=off
    while read -r release; do
        install -D -t kernel-$((number++)) "$(find alike/www -name "kernel-core-$release.rpm" -print -quit)"
    done <kernels.txt
    cp rpmbuild/RPMS/*/kmod-* kernel-0
    echo kernel-core kmod >first.txt
}

@test "sequences of installs, kernel fixes, rollbacks, removals, changes of keys and reboots go as the model says" {
    # The GPU that needs the open modules is to be on no board with a fabric.
    local version lone="sed -i 's/0x2901/0x2902/' supported-gpus/*.json"
    unset NVBUILD_REBUILD
    for version in 900.1 900.2; do
        "$TOP/tests/fixtures/make-runfile.sh" "$PWD/$version.run" $version zstd "$lone"
    done
    for version in 901.1 901.2; do
        "$TOP/tests/fixtures/make-runfile.sh" "$PWD/$version.run" $version zstd "$lone; $DROP_V100"
    done
    make_patch 900.2
    make_later_nvbuild
    openssl x509 -in "$FIXTURES/test.crt" -outform DER | sha256sum | cut -c1-64 >a.sha256
    openssl x509 -in "$FIXTURES/other.crt" -outform DER | sha256sum | cut -c1-64 >b.sha256
    mkdir deb rpm
    (cd deb && prepare_apt) 3>&- &
    (cd rpm && prepare_dnf)
    wait $!
    unset NVBUILD_KEY NVBUILD_CERT # each node is verified against its own signer
    expect 0 python3 "$TOP/tests/tools/sequences.py" "$TOP/build/policy-model" 0 "${SEQUENCES:-200}"
    echo "# $output" >&3
}
