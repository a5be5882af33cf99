#!/usr/bin/env bats
# The last commit, as users get it: from a git URL, and as a package.
# shellcheck source=tests/full/fresh.bash
source "$BATS_TEST_DIRNAME/fresh.bash"

JOB=(--kernel 6.12 --kernel-flavor cloud --driver "$DRIVER")

@test "in a fresh forky root, the README's command ends with a signed and verified artifact" {
    local module count=0
    fresh_root forky
    expect 0 inside forky env -C /nvbuild -u NVBUILD_CACHE -u NVBUILD_KEY -u NVBUILD_CERT HOME=/root \
        ./build.sh --kernel 6.12 --driver "$DRIVER"
    grep -E '^(os|kernel|compiler|key|sign|verify|wrote) ' <<<"$stderr" | sed 's/^/# /' >&3
    never_said "stock build" "[-W"
    openssl x509 -inform DER -in "$(find forky/root -name signing-cert.der)" -out made.pem
    expect 0 nvbuild verify forky/nvbuild/out/*.tar.zst --cert made.pem
    unpack forky/nvbuild/out/*.tar.zst root
    for module in root/usr/lib/modules/6.12.*/updates/nvidia/*; do
        split_module "$module" module
        openssl_accepts module.ko module.p7s made.pem
        count=$((count + 1))
    done
    [ "$count" -ge 4 ]
}

@test "on Debian 13 and forky, apt can install all that build.sh names, and the unit tests pass" {
    local codename
    for codename in trixie forky; do
        fresh_root $codename
        # shellcheck disable=SC2016 # the inner shell expands them
        expect 0 inside $codename env -C /nvbuild sh -ec 'eval "$(sed -n "/^needed=/,/^for_lint=/p" build.sh)"
            apt-get update -qq
            apt-get install -s --no-install-recommends $needed $for_vm $for_images $for_arm_vm $for_tests $for_full_tests $for_lint
            apt-get install -qq -y --no-install-recommends $needed e2fsprogs libcmocka-dev
            make -s -j"$(nproc)" CI=true test-unit'
        # Newer releases of cmocka say it on stdout.
        contains "$output$stderr" PASSED
    done
}

@test "with no key of Debian 12 or later in the host's keyring, as on Ubuntu 22.04, both releases resolve" {
    local version
    mkdir keyrings
    cat /usr/share/keyrings/debian-archive-removed-keys.gpg >keyrings/debian-archive-keyring.gpg
    find /usr/share/keyrings -name 'debian-archive-bullseye-*.gpg' -exec cat {} + >>keyrings/debian-archive-keyring.gpg
    for version in 12=6.1 13=6.12; do
        expect 0 bwrap --dev-bind / / --ro-bind keyrings /usr/share/keyrings \
            nvbuild resolve --os "debian:${version%=*}" --kernel "${version#*=}" --driver "$DRIVER" --cache "$PWD/cache"
        said "from the archive's debian-archive-keyring"
        json_is .target.os.version "${version%=*}"
    done
}

@test "from a clone, an ordinary user runs the main job in another folder" {
    "${AS_USER[@]}" git clone -q "file://$WORK/origin.git" clone
    mkdir -m 777 elsewhere
    cd elsewhere
    expect 0 "${AS_USER[@]}" ../clone/build.sh "${JOB[@]}"
    no_match -P '^warning:(?!.*(has ended|security bulletin))' <<<"$stderr"
    expect 0 nvbuild verify out/*.tar.zst
}

@test "on this host, Clang compiles it without warnings, and its package is lintian-clean" {
    git clone -q "file://$WORK/origin.git" clone
    expect 0 env -u MAKEFLAGS make -s -C clone -j"$(nproc)" CC=clang CI=true
    same "$stderr" ""
    CI=true expect 0 clone/build.sh deb
    expect 0 lintian --allow-root --fail-on error,warning clone/build/*.changes
    same "$output" ""
}

@test "on Debian 13 likewise; and installed on a bare system, the package runs the main job for an ordinary user" {
    needs_root
    "$TOP/tests/fixtures/make-debian.sh" tar base.tar
    mkdir builder bare
    tar -xf base.tar -C builder
    tar -xf base.tar -C bare
    git clone -q "file://$WORK/origin.git" "$WORK/trixie"
    expect 0 inside builder env CI=true sh -ec 'cd trixie
        ./build.sh deb >&2
        apt-get install -qq -y --no-install-recommends clang lintian >&2
        make -s -j2 CC=clang 2>&1
        lintian --allow-root --fail-on error,warning build/*.changes'
    same "$output" ""
    expect 0 inside bare sh -ec 'apt-get update -qq && apt-get install -qq -y --no-install-recommends ./trixie/build/nvbuild_*.deb'
    expect 0 inside bare env NVBUILD_CACHE=/mnt/cache NVBUILD_KEY=/mnt/test.key NVBUILD_CERT=/mnt/test.crt \
        "${AS_USER[@]}" nvbuild "${JOB[@]}" -o /tmp/out
    expect 0 nvbuild verify bare/tmp/out/*.tar.zst
}
