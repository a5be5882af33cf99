#!/usr/bin/env bats
# `nvbuild publish` and the pipeline around it, judged by the real apt, unattended-upgrades, dnf and dnf-automatic.
# shellcheck disable=SC2030,SC2031 # each test has its own PACKAGES
# shellcheck source=tests/cli/updates.bash
source "$BATS_TEST_DIRNAME/updates.bash"
# shellcheck source=tests/cli/managers.bash
source "$BATS_TEST_DIRNAME/managers.bash"

META=nvbuild-nvidia-900-open-general STEPS=$TOP/ci/steps.sh

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    # A socket's path must be short.
    GNUPGHOME=$(mktemp -d -p /tmp)
    export GNUPGHOME
    for name in publisher stranger; do gpg --quiet --batch --passphrase '' --quick-generate-key "$name" rsa2048 sign never; done
    gpg --armor --export-secret-keys publisher >publisher.asc
    nvbuild-release --kernel 6.12.9 --driver "$DRIVER" --format deb,tar -o first
    nvbuild-release --kernel 6.12 --driver "$DRIVER" --format deb -o second
    make_driver 900.20 true --format deb
    cp "$FIXTURES"/test.{key,crt} .
    faketime '1 minute' openssl req -x509 -newkey rsa:2048 -nodes -subj "/CN=other key" -keyout other.key -out other.crt 2>/dev/null
}

teardown_file() {
    gpgconf --kill all
    rm -r "$GNUPGHOME"
}

setup() {
    enter "$BATS_TEST_TMPDIR"
    needs_root
    FILES=$BATS_FILE_TMPDIR
    export NVBUILD_GPG_KEY=publisher NVBUILD_REBUILD=false
}

subscribe() { # REPOSITORY
    install -D -t root/etc/apt/sources.list.d "$1/debian13/nvbuild.sources"
    cp "$1/debian13/nvbuild.conf" root/etc/apt/apt.conf.d
    apt update --error-on=any
}

# Prints NAME=VERSION of what a new apt finds there, and has it download each.
offered() { # REPOSITORY
    local own=(-o "Dir=$PWD/client" -o Dir::State::status=/dev/null -o APT::Sandbox::User=root)
    rm -rf client
    mkdir -p client/{etc/apt/{sources.list,preferences}.d,var/lib/apt/lists/partial,var/cache/apt/archives/partial,got}
    sed "s|^URIs:.*|URIs: copy://$PWD/$1/debian13|" "$1/debian13/nvbuild.sources" >client/etc/apt/sources.list.d/nvbuild.sources
    apt-get -qq "${own[@]}" update --error-on=any >&2 || return
    /usr/lib/apt/apt-helper cat-file client/var/lib/apt/lists/*_Packages* | awk '/^Package:/ { name = $2 } /^Version:/ { print name "=" $2 }' | sort >client/names
    (cd client/got && xargs apt-get -qq "${own[@]}" download <../names >&2) && cat client/names
}

snapshot() { find "$1" -type f -exec sha256sum {} + | sort -k2; }

@test "a node subscribes with the files that publish writes, and a repeat changes nothing" {
    serve
    umask 077
    expect 0 nvbuild publish "$FILES"/first/*.deb www/drivers --url "$URL/drivers/"
    umask 022
    same "$output" "www/drivers/debian13/nvbuild.sources"$'\n'"www/drivers/debian13/nvbuild.conf"
    no_output find www/drivers ! -perm -044 -o -type l -o -name '.*'
    make_apt_root
    subscribe www/drivers
    apt install "$META"
    offers "$DRIVER"
    contains "$(requests /drivers/)" by-hash/SHA256
    contains "$(cat www/drivers/debian13/dists/stable/InRelease)" "Origin: nvbuild"
    snapshot www/drivers >before
    # The same build, resolved on another day and in another place.
    faketime '1 day' nvbuild-release --kernel 6.12.9 --driver "$DRIVER" --format deb
    expect 0 nvbuild publish out/*.deb www/drivers --json
    json_is '.published | [.added, .present, .removed | length]' "[0,5,0]"
    snapshot www/drivers | diff before -
    expect 0 nvbuild publish "$FILES"/second/*.deb www/drivers --json
    json_is '.published | [.added, .present | length]' "[3,2]"
    grep packages/ before | sha256sum -c --quiet
    # A node that has the earlier InRelease still finds its index.
    grep by-hash/ before | sha256sum -c --quiet
    contains "$(cat www/drivers/debian13/nvbuild.sources)" "URIs: $URL/drivers/debian13"
}

@test "publish refuses what would not install, another signer, a changed list and bad options, and changes nothing" {
    expect 0 nvbuild publish "$FILES"/first/*.deb "a b"
    said "file://$PWD/a%20b/debian13" --url
    mv "a b" drivers
    snapshot drivers >before
    refuses() { expect "$1" nvbuild publish "${@:3}" && said "$2" && snapshot drivers | diff before -; }
    refuses 2 "neither given nor in" "$FILES"/second/"$META"_*.deb drivers
    refuses 2 "nvbuild push" "$FILES"/first/*.tar.zst drivers
    refuses 2 "is no directory" "$FILES"/second/*.deb
    refuses 2 "Leave it out" "$FILES"/second/*.deb drivers --keep 0
    refuses 2 "Percent-encode" "$FILES"/second/*.deb drivers --url "http://a/b c"
    refuses 2 "has credentials" "$FILES"/second/*.deb drivers --url https://user:secret@example.org/a
    never_said secret
    refuses 6 "no secret key" "$FILES"/second/*.deb drivers --gpg-key nobody
    refuses 2 "fits several keys" "$FILES"/second/*.deb drivers --gpg-key er
    refuses 6 "has not signed" "$FILES"/second/*.deb drivers --gpg-key stranger
    refuses 6 "signed by another key" "$FILES"/second/*.deb drivers --cert "$FIXTURES/other.crt"
    NVBUILD_GPG_KEY='' refuses 2 "with --gpg-key" "$FILES"/second/*.deb drivers
    faketime '1 hour' nvbuild-release --kernel 6.12.9 --driver "$DRIVER" --format deb --set drm=no -o later
    nvbuild-release --kernel 6.12.9 --driver "$DRIVER" --format deb --set health=off -o earlier
    nvbuild publish later/*.deb drivers
    snapshot drivers >before
    refuses 2 "--package-revision 2" earlier/*.deb drivers
    unset NVBUILD_CERT NVBUILD_KEY
    nvbuild-release --kernel 6.12 --driver "$DRIVER" --format deb --no-sign
    refuses 6 "by none" out/*.deb drivers
    # Whoever can write to the bucket must not get a package signed.
    file=$(echo drivers/debian13/packages/*-driver_*)
    sed -i "s/$(sha256 "$file")/$(echo evil | tee "$file" | sha256sum | cut -c1-64)/" drivers/debian13/dists/nvbuild.json.asc
    snapshot drivers >before
    refuses 6 "has not signed" "$FILES"/second/*.deb drivers
    rm drivers/debian13/dists/nvbuild.json.asc
    snapshot drivers >before
    refuses 6 "Restore that file" "$FILES"/second/*.deb drivers
}

@test "a lost or changed package is not offered, nor what needs it, until it is published again" {
    nvbuild publish "$FILES"/{first,second}/*.deb drivers
    offered drivers >all
    same "$(wc -l <all)" 8
    flip_byte drivers/debian13/packages/*-modules-"$KERNEL"_* 500
    expect 0 nvbuild publish "$FILES"/first/*.deb drivers
    said "is missing or damaged"
    same "$(offered drivers)" "$(grep -v 6.12.10 all)"
    nvbuild publish "$FILES"/second/*.deb drivers
    offered drivers | diff all -
}

@test "--keep leaves the last builds, what they need, and the release to go back to" {
    nvbuild publish "$FILES"/{first,second,900.20}/*.deb drivers --keep 2
    same "$(offered drivers | sed -E 's/^nvbuild-nvidia-//; s/\.[0-9a-f]{12}//; s/-1[.0-9]*$//' | LC_ALL=C sort | xargs)" "$(
        printf '%s\n' 900-open-general=6.12.10.1+{"$DRIVER",900.20} "$DRIVER-open-general=6.12."{9,10}".1+$DRIVER" 900.20-open-general=6.12.10.1+900.20 \
            "$DRIVER"-open-{agent,driver,modules-{"$KERNEL","$OLDER"}}="$DRIVER" 900.20-open-{agent,driver,"modules-$KERNEL"}=900.20 | LC_ALL=C sort | xargs)"
    expect 0 nvbuild publish "$FILES"/900.20/*.deb drivers --keep 1 --json
    json_is '.published.removed | length' 7
    same "$(offered drivers | grep -c 900.20) $(find drivers/debian13/packages -type f | wc -l)" "5 5"
    # A matrix that still names them does not build them each night.
    printf '%s\n' "format: nvbuild-matrix" "version: 1" "kernels: [6.12]" "drivers: [$DRIVER]" "build: {format: deb}" >fleet.yaml
    expect 0 nvbuild matrix fleet.yaml --publish drivers --dry-run --json
    json_is '.targets[].reason' "in the repository"
}

@test "two runs at once both arrive" {
    nvbuild-release publish "$FILES"/first/*.deb drivers &
    nvbuild-release publish "$FILES"/900.20/*.deb drivers
    wait $!
    same "$(offered drivers | wc -l)" 10
}

# bats test_tags=full
@test "killed before each call that changes the directory, publish leaves a repository that apt accepts, and a repeat completes it" {
    local call count points=0 calls=mkdir,mkdirat,rename,renameat,renameat2,unlink,unlinkat,link,linkat,symlinkat,syncfs,fsync,clone,clone3,vfork
    local command=(nvbuild-release publish "$FILES"/900.20/*.deb drivers --keep 1)
    nvbuild-release publish "$FILES"/first/*.deb start
    offered start >old
    cp -a start drivers
    strace -o trace -e trace=$calls "${command[@]}"
    offered drivers >new
    run ! cmp -s old new
    for call in ${calls//,/ }; do
        for count in $(seq "$(grep -c "^$call(" trace)"); do
            rm -r drivers && cp -a start drivers
            expect 137 strace -o /dev/null -e "inject=$call:signal=KILL:when=$count" "${command[@]}"
            offered drivers >found
            cmp -s found old || diff found new
            expect 0 "${command[@]}"
            offered drivers | diff new -
            same "$(find drivers -name '*.deb' | wc -l) $(find drivers -name '.nvbuild*' | wc -l)" "5 0"
            points=$((points + 1))
        done
    done
    echo "# $points points" >&3
    [ $points -gt 30 ]
}

# Each job as on a fresh runner. Sets $shards; the messages go to ./night.log, and the summary to ./summary.md.
night() { # KEY
    local -x NVBUILD_CERT=$FILES/$1.crt SUMMARY=summary.md GPG_KEY=$FILES/publisher.asc TMPDIR=/tmp PATH=$PWD/release:$PATH
    mkdir -p release
    ln -sf "$FIXTURES/bin/nvbuild-release" release/nvbuild
    unset NVBUILD_KEY NVBUILD_GPG_KEY
    rm -rf out signed summary.md
    shards=$("$STEPS" plan fleet.yaml "" 2>night.log) || { cat night.log && return 1; }
    shards=$(jq -r 'join(" ")' <<<"$shards")
    [ -n "$shards" ] || return 0
    # shellcheck disable=SC2086 # one word for each
    {
        "$STEPS" build fleet.yaml $shards >digests && NVBUILD_KEY=$FILES/$1.key "$STEPS" sign <digests &&
            ALLOW_UNTESTED='*' "$STEPS" test && "$STEPS" push "" && "$STEPS" publish
    } >>night.log 2>&1 || { cat night.log && false; }
}

# The mirrors' kernels are stand-ins that cannot boot.
use_matrix() { # SYSTEM FORMAT KERNELS
    printf '%s\n' "format: nvbuild-matrix" "version: 1" "systems: [{os: '$1', kernels: [$3]}]" "drivers: [$RUNFILE]" "build: {format: $2}" >fleet.yaml
    [ ! -d recipes ] || return 0
    cp -r "$FIXTURES/recipes" .
    [ ! -d alike ] || cp alike/recipes/* recipes
    sed -i '/^guest:/,/^$/d' recipes/*.yaml
    NVBUILD_RECIPES=$PWD/recipes
}

other_signer() { openssl x509 -in "$FILES/other.crt" -outform DER | sha256sum | cut -c1-64; }

@test "four nights of packages into a bucket, after each of which unattended-upgrades brings a node up to date" {
    needs_tool unattended-upgrade
    needs_tool rclone
    upgrade() {
        apt update --error-on=any
        # It knows no root but /, so it gets the node's state there, and can write nothing else.
        PATH=/usr/sbin:$PATH APT_CONFIG=$PWD/apt.conf DPKG_ROOT=$PWD/root DPKG_ADMINDIR=$PWD/root/var/lib/dpkg expect 0 \
            bwrap --ro-bind / / --dev /dev --tmpfs /run --bind root/etc/apt /etc/apt --bind root/var /var --bind "$PWD" "$PWD" unattended-upgrade -v
        reboot
        installed 'linux-image-6*' | xargs -n 1 | sort -V | tail -n 1 | cut -d- -f3- >root/proc/sys/kernel/osrelease
        expect 0 node start
        expect 0 node status --json
    }
    serve
    export PACKAGES=:local:$PWD/www/drivers NVBUILD_URL=$URL/drivers
    make_apt_root
    printf '%s\n' 'Unattended-Upgrade::Origins-Pattern { "site=,origin="; };' "Unattended-Upgrade::LogDir \"$PWD/log\";" \
        'Unattended-Upgrade::OnlyOnACPower "false";' 'Unattended-Upgrade::Skip-Updates-On-Metered-Connections "false";' >root/etc/apt/apt.conf.d/50distribution
    mkdir -p root/var/{run,lib/unattended-upgrades}
    use_matrix debian:13 deb 6.12.9
    night test
    same "$shards" 1/1
    contains "$(cat summary.md)" "1 planned" "new kernel and driver" "1 built" "not booted" "Published 5 new packages"
    subscribe www/drivers
    apt install "$META"
    upgrade
    json_is '[.kernel, .state]' "[\"$OLDER\",\"ready\"]"

    publish_kernel "$KERNEL" 6.12.10-1
    snapshot www/drivers >before
    night test
    same "$shards" ""
    snapshot www/drivers | diff before -
    upgrade
    json_is '[.kernel, .kernel_held.kernel]' "[\"$OLDER\",\"$KERNEL\"]"

    use_matrix debian:13 deb "6.12.9, 6.12.10"
    night test
    same "$shards" 2/2
    upgrade
    json_is '[.kernel, .state, .kernel_held]' "[\"$KERNEL\",\"ready\",null]"
    uses "$DRIVER"

    run ! night other
    CHANGE_KEYS=true night other
    same "$(grep -c 'planned: .*: new key$' night.log) $(grep -c '^compile .* open modules for' night.log)" "2 0"
    # A repository cannot choose whom a node trusts.
    upgrade
    [ "$(jq -r .signer <<<"$output")" != "$(other_signer)" ]
    configure health=off "signer=$(other_signer)"
    upgrade
    json_is '[.kernel, .state, .signer]' "[\"$KERNEL\",\"ready\",\"$(other_signer)\"]"
    night other
    same "$shards" ""
}

# bats test_tags=full
@test "the next night makes up for an upload that failed at any stage" {
    local stage
    needs_tool rclone
    use_matrix debian:13 deb 6.12.9
    PACKAGES=start night test
    offered start >old
    use_matrix debian:13 deb 6.12.10
    export PACKAGES=:local:$PWD/drivers
    # shellcheck disable=SC2016 # the script expands them
    printf '%s\n' '#!/bin/sh' '[ "$2" != --checksum ] || { echo >>uploads && [ "$(wc -l <uploads)" -ne "$FAIL_AT" ]; } || exit 1' \
        "exec $(command -v rclone) \"\$@\"" | install -D /dev/stdin release/rclone
    for stage in 2 4; do
        rm -rf drivers uploads && cp -a start drivers
        FAIL_AT=$stage run ! night test
        offered drivers | diff old -
        FAIL_AT=0 night test
        same "$shards $(offered drivers | wc -l)" "1/1 8"
    done
}

# bats test_tags=full
@test "four nights with dnf, which checks both signatures, and with dnf-automatic taking only security updates" {
    local old=6.17.1-300.fc43.$MACHINE new=6.17.5-300.fc43.$MACHINE
    make_lookalikes
    cp -as "$PWD/alike/www" www
    use_mirror "file://$PWD/www"
    make_dnf_root
    export PACKAGES=$PWD/drivers
    printf '%s\n' "[commands]" upgrade_type=security apply_updates=yes random_sleep=0 network_online_timeout=0 "[emitters]" emit_via=stdio "[base]" "installroot=$PWD/root" \
        "config_file_path=$PWD/root/etc/dnf/dnf.conf" "reposdir=$PWD/root/etc/yum.repos.d" "cachedir=$PWD/dnf-cache" "logdir=$PWD" \
        "persistdir=$PWD/root/var/lib/dnf" "pluginpath=$PWD/root/usr/lib/python3/site-packages/dnf-plugins" metadata_expire=0 >automatic.conf
    upgrade() {
        rm -rf dnf-cache/*/repodata dnf-cache/*.solv*
        TMPDIR=/var/tmp DNF_VAR_releasever=43 expect 0 /usr/bin/python3 -c 'import sys, dnf.automatic.main as m; sys.exit(m.main(["automatic.conf"]))'
    }
    use_matrix fedora:43 rpm "$old"
    night test
    install -D -t root/etc/yum.repos.d drivers/fedora43/nvbuild.repo
    printf '%s\n' "[distribution]" "baseurl=file://$PWD/repository" gpgcheck=0 >root/etc/yum.repos.d/distribution.repo
    TMPDIR=/var/tmp expect 0 dnf -y --installroot "$PWD/root" -c "$PWD/root/etc/dnf/dnf.conf" --releasever 43 --setopt=cachedir=/cache install "$META"
    said "Importing GPG key"
    for file in drivers/fedora43/packages/*; do expect 0 nvbuild-release verify "$file"; done

    publish_rpms www/fedora-updates-archive/43/*/kernel-core-*
    night test
    same "$shards" ""
    upgrade
    same "$(installed_kernels)" 6.17.1

    use_matrix fedora:43 rpm "$old, $new"
    night test
    same "$shards" 2/2
    upgrade
    same "$(installed_kernels)" "6.17.1 6.17.5"
    same "$(modinfo -b root -k "$new" -F version nvidia)" "$DRIVER"

    CHANGE_KEYS=true night other
    upgrade
    same "$(modinfo -b root -k "$new" -F signer nvidia)" "test key"
    echo "signer=$(other_signer)" | install -D -m 644 /dev/stdin root/etc/nvbuild/node.conf
    upgrade
    same "$(modinfo -b root -k "$new" -F signer nvidia)" "other key"
}

@test "a matrix publishes by itself, and its summary is a table in which a user's text stays text" {
    cp "$RUNFILE" 'a|<b>*c*.run'
    printf '%s\n' "format: nvbuild-matrix" "version: 1" "kernels: [6.12, 6.12.99]" "drivers: ['a|<b>*c*.run']" "build: {format: deb}" >fleet.yaml
    NVBUILD_GPG_KEY='' expect 2 nvbuild matrix fleet.yaml --publish drivers
    never_said compile
    expect 3 nvbuild matrix fleet.yaml --publish drivers --summary summary.md
    same "$(offered drivers | wc -l)" 5
    expect 0 cmark-gfm --unsafe -e table summary.md
    printed "1 built, 1 failed" "a|&lt;b&gt;*c*.run" "<td>new kernel and driver</td>" "<td>verified, not booted</td>" "5 new packages in drivers/debian13"
    same "$(grep -c '<td>' <<<"$output")" 14
    rm -r out
    expect 3 nvbuild matrix fleet.yaml --publish drivers --json
    json_is '.targets[0] | [.result, .reason]' '["skipped","in the repository"]'
    expect 3 nvbuild matrix fleet.yaml --publish drivers --json --dry-run --package-revision 2
    json_is '.targets[0].changes' '["setting"]'
    "$TOP/tests/fixtures/make-runfile.sh" "$PWD/old.run" 550.144.03 zstd true
    printf '%s\n' "format: nvbuild-matrix" "version: 1" "kernels: [6.12]" "drivers: [old.run]" >old.yaml
    expect 0 nvbuild matrix old.yaml --dry-run --summary summary.md
    expect 0 cmark-gfm -e table summary.md
    printed "<strong>550.144.03</strong>: Its branch has ended" '<a href="https://nvidia.custhelp.com/' "has the fix"
}
