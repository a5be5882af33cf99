#!/usr/bin/env bats
# Ubuntu, the RPM families and Flatcar, against look-alikes with the stand-in toolchain and headers.
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/cli/managers.bash
source "$BATS_TEST_DIRNAME/managers.bash"
# shellcheck source=tests/lookalikes.bash
source "$BATS_TEST_DIRNAME/../lookalikes.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    make_lookalikes
}

setup() {
    enter "$BATS_TEST_TMPDIR"
    ALIKE=$BATS_FILE_TMPDIR/alike
    cp -as "$ALIKE/www" www
    NVBUILD_RECIPES=$ALIKE/recipes,$FIXTURES/recipes
    use_mirror "file://$PWD/www"
}

# shellcheck disable=SC2317 # `expect` calls it
build_for() { nvbuild --runfile "$RUNFILE" "$@"; }
resolve_for() { nvbuild resolve --runfile "$RUNFILE" "$@"; }

# Makes a file of the private mirror a copy that can be changed, and prints its path.
own() { cp --remove-destination "$(realpath "$1")" "$1" && chmod u+w "$1" && echo "$1"; }
their_gpg() { gpg --homedir "$ALIKE/gnupg" --quiet --batch --yes "$@" && gpgconf --homedir "$ALIKE/gnupg" --kill gpg-agent; }

use_rpm_of() { # RELEASE PROGRAM...
    local rpm=$TOP/build/tools/rpm-$1 program
    [ -d "$rpm" ] || skip "needs the rpm of Debian $1, from scripts/test-tools.sh"
    for program in "${@:2}"; do
        printf '%s\n' '#!/bin/sh' "exec bwrap --ro-bind $rpm/usr /usr --symlink usr/lib /lib --symlink usr/lib64 /lib64 --dev /dev \\" \
            "--dir /var/tmp --bind $ALIKE $ALIKE --bind $PWD $PWD /usr/bin/$program \"\$@\"" | install -D /dev/stdin "bin/$program"
    done
    PATH=$PWD/bin:$PATH
}

@test "Ubuntu builds with the compiler that its headers name, for HWE and cloud kernels" {
    builds_for_ubuntu
    expect 0 nvbuild list kernels --os ubuntu:jammy --kernel-flavor hwe --json
    json_is '[.kernels[].release]' '["6.8.0-60-generic"]'
    expect 0 resolve_for --os ubuntu --kernel 5.15
    json_is '[.kernels[0].release, (.inputs[].package | select(. and startswith("gcc")))]' '["5.15.0-30-generic","gcc-99"]'
    json_is '[.inputs[-1].locations[].mirror][1]' ubuntu-snapshot
    # The snapshot service has no ubuntu-ports: it keeps every architecture in one tree.
    same "$(yaml <"$TOP/recipes/os/ubuntu.yaml" | jq -c '[.[0].suites[].snapshot.path] | unique')" '["ubuntu/{time}"]'
}

@test "on Ubuntu, latest is no backport, unless the flavor has only those" {
    latest() { resolve_for --os ubuntu:22.04 --kernel latest "$@" | jq -r '.kernels[0].release'; }
    same "$(latest)" 5.15.0-30-generic
    same "$(latest --kernel-flavor aws)" 5.15.0-1090-aws
    same "$(latest --kernel-flavor hwe)" 6.8.0-60-generic
}

@test "a retired cloud kernel of Ubuntu is found from its uname -r alone" {
    serve
    expect 0 resolve_for --kernel 5.15.0-1021-aws
    said "5.15.0-1021-aws (5.15.0, aws flavor), from jammy-updates in the snapshot of"
    expect 3 resolve_for --kernel 5.15.0-1021-aws --mirror ubuntu-snapshot=off
    said "error:    the mirror ubuntu-snapshot is turned off, and without it Ubuntu 22.04 has no aws kernel 5.15.0-1021-aws"
}

@test "Ubuntu 26.04's buildroot asks for GNU's coreutils by name" {
    builds_as ubuntu:26.04 7.0.0-14-generic "$LIBRARIES" --os ubuntu:26.04 --kernel latest
    same "$(jq -r '.inputs[].package | values' out/*.lock.json | grep coreutils-from)" coreutils-from-gnu
    # It is no accident of the solver's.
    mkdir mine
    sed 's/coreutils-from-gnu/coreutils-from-uutils/' "$ALIKE/recipes/ubuntu.yaml" >mine/ubuntu.yaml
    same "$(resolve_for --os ubuntu:26.04 --kernel latest --recipes mine | jq -r '.inputs[].package | values' | grep coreutils-from)" \
        coreutils-from-uutils
}

@test "an RPM system's mirror or vault that is off is named as the cause" {
    expect 3 resolve_for --os rocky:9 --kernel 5.14 --mirror rocky=off
    said "error:    the mirror rocky is turned off"
    expect 3 resolve_for --os rocky:9 --kernel 5.14.0-427 --mirror rocky-vault=off
    said "error:    the mirror rocky-vault is turned off"
}

@test "Amazon's first 6.12 kernels, whose headers were named kernel-devel, find their other packages" {
    expect 0 resolve_for --os amzn:2023 --kernel 6.12.20 --format rpm
    json_is '[.inputs[] | select(.role == "kernel-image").package] | sort' '["kernel6.12","kernel6.12-modules-extra"]'
    json_is '[.kernels[0].module_packages[].package]' '["kernel6.12-modules-extra"]'
}

@test "RHEL 9 resolves with Debian 13's rpm, although its key signed itself with SHA-1" {
    local fingerprint
    use_rpm_of trixie rpmkeys
    fingerprint=$(grep -Eom1 '[0-9A-F]{40}' "$ALIKE/recipes/rhel.yaml")
    their_gpg --export-secret-keys distribution >secret
    mkdir -m 700 gnupg
    sha1_gpg() { gpg --homedir gnupg --quiet --batch --cert-digest-algo SHA1 --allow-weak-key-signatures --faked-system-time 20200301T000000 "$@"; }
    sha1_gpg --import secret
    sha1_gpg --quick-set-expire "$fingerprint" 50y
    sha1_gpg --armor --export-options export-minimal --export >"$(own www/distribution-keys/redhat/RPM-GPG-KEY-redhat9-release)"
    gpgconf --homedir gnupg --kill gpg-agent
    expect 1 rpmkeys --dbpath "$PWD/db" --import "$PWD"/www/distribution-keys/redhat/RPM-GPG-KEY-redhat9-release
    said "No binding signature"
    expect 0 resolve_for --os rhel:9 --kernel 5.14
    said "each by its own signature"
}

@test "Rocky, Alma and CentOS Stream build from signed metadata" {
    builds_for_enterprise_linux
    same "$(jq -r '[.inputs[].package | select(. and test("perl|langpack|gcc14"))] | length' out/*.lock.json)" 0
    contains "$(jq -r '.inputs[] | select(.role == "headers").locations[1].path' out/*.lock.json)" \
        "packages/kernel-devel/5.14.0/600.el9/data/signed/8483c65d/$MACHINE/kernel-devel-5.14.0-600.el9.$MACHINE.rpm"
}

@test "Red Hat's one repository for all minor versions gives each its own kernel" {
    builds_as rhel:9.6 "5.14.0-570.17.1.el9_6.$MACHINE" usr/lib64 --os rhel:9 --kernel 5.14
    expect 0 resolve_for --os rhel:9.4 --kernel 5.14
    json_is '[.target.os.version, .kernels[0].release] | join(" ")' "9.4 5.14.0-427.13.1.el9_4.$MACHINE"
}

# Serves Red Hat's look-alike to clients with a certificate, such as ./4711.pem. Version 10 has Alma's packages.
serve_entitled() {
    local name
    mkdir -p "www/rhel/rhel10/10/$MACHINE"
    for name in BaseOS AppStream; do ln -s "$ALIKE/www/almalinux/10/$name/$MACHINE" "www/rhel/rhel10/10/$MACHINE/${name,,}"; done
    make_ca ca
    certify server ca 2 -addext subjectAltName=IP:127.0.0.1
    certify 4711 ca 2
    serve server.pem server-key.pem ca.pem required
}

@test "RHEL 9 resolves with a subscribed host's entitlement, on the host and in its containers" {
    local places
    serve_entitled
    mkdir mine entitlement
    cp 4711*.pem entitlement
    sed "s|https://cdn.redhat.com/content/dist|$URL/rhel|" "$ALIKE/recipes/rhel.yaml" >mine/rhel.yaml
    for places in /etc/pki/entitlement:/etc/rhsm /etc/pki/entitlement-host:/etc/rhsm-host /run/secrets/etc-pki-entitlement:/run/secrets/rhsm; do
        expect 0 bwrap --dev-bind / / --tmpfs /etc --tmpfs /run --ro-bind entitlement "${places%:*}" \
            --ro-bind ca.pem "${places#*:}/ca/redhat-uep.pem" nvbuild resolve --runfile "$RUNFILE" --recipes mine \
            --mirror "rhel=$URL/rhel" --os rhel:9 --kernel 5.14
        json_is .target.os.version 9.6
        lacks "$output" .pem
    done
}

@test "RHEL 10 builds from a lock with the user's certificate, and resolves from the folders that reposync makes" {
    local name options
    serve_entitled
    options=(--mirror "rhel=$URL/rhel" --mirror-ca rhel=ca.pem)
    expect 0 resolve_for --os rhel:10 --kernel 6.12 "${options[@]}" --mirror-cert rhel=4711.pem --write-lock a.lock
    rm -r cache
    expect 4 build_for --lock a.lock "${options[@]}"
    said "--mirror-cert rhel=FILE"
    builds_as rhel:10.0 "6.12.0-55.9.1.el10_0.$MACHINE" usr/lib64 --lock a.lock "${options[@]}" --mirror-cert rhel=4711.pem
    mkdir synced
    for name in baseos appstream; do ln -s "$PWD/www/rhel/rhel10/10/$MACHINE/$name/os" "synced/rhel-10-for-$MACHINE-$name-rpms"; done
    expect 0 resolve_for --os rhel:10 --kernel 6.12 --mirror "rhel=$PWD/synced"
    json_is '.kernels[0].release' "6.12.0-55.9.1.el10_0.$MACHINE"
}

@test "where CentOS Stream has no repomd.xml.asc, each package's own signature is checked" {
    expect 0 resolve_for --os centos:9 --kernel 5.14
    never_said "each by its own signature"
    rm "www/centos/9-stream/AppStream/$MACHINE/os/repodata/repomd.xml.asc"
    expect 0 resolve_for --os centos:9 --kernel 5.14
    said "each by its own signature"
}

@test "Fedora and Amazon Linux build from signed packages, and Azure Linux from its own paths" {
    builds_for_other_rpm_systems
}

@test "Flatcar builds in its developer container, which is read without root" {
    as_user 65534
    # shellcheck disable=SC2317 # `expect` calls it
build_for() { "${AS_USER[@]}" nvbuild --runfile "$RUNFILE" "$@"; }
    builds_for_flatcar
    expect 0 build_for --os flatcar:4081.3.9 --offline --mirror "flatcar-lts=$NOWHERE" -o again
    contains "$(unsquashfs -cat again/*.raw 'usr/lib/extension-release.d/*')" ID=flatcar VERSION_ID=4081.3.9
}

@test "Flatcar is chosen by channel or version" {
    newest() { nvbuild list kernels --json --os "$@" | jq -r '.kernels[-1] | .os + " " + .release'; }
    same "$(newest flatcar)" "flatcar:4459.2.0 6.12.54-flatcar"
    same "$(newest flatcar:stable --kernel 6.6)" "flatcar:4230.2.4 6.6.110-flatcar"
    same "$(newest flatcar:beta)" "flatcar:4593.1.0 6.12.80-flatcar"
    same "$(newest flatcar:4593)" "flatcar:4593.1.0 6.12.80-flatcar"
    same "$(newest flatcar:4081.3.8)" "flatcar:4081.3.8 6.6.144-flatcar"
    expect 3 resolve_for --os flatcar:lts --kernel 6.12
    said "The nearest: 5.15.188-flatcar, 6.6.144-flatcar"
}

@test "an altered developer container, or one that a stranger signed, is refused" {
    local image=www/flatcar-lts/$ARCH-usr/4081.3.9/flatcar_developer_container.bin.bz2
    their_gpg --local-user stranger -o "$(own "$image.sig")" --detach-sign "$image"
    expect 6 resolve_for --os flatcar:lts
    said "is not pinned by the recipe"
    ln -sf "$ALIKE/$image.sig" "$image.sig"
    flip_byte "$(own "$image")" 1000
    expect 6 resolve_for --os flatcar:lts
    said "has a bad signature"
}

@test "repomd.xml needs a good signature by a pinned key, and vouches for the rest by hash" {
    local folder=www/rocky/9/AppStream/$MACHINE/os
    refused() { expect 6 resolve_for --os rocky:9 --kernel 5.14 && said "$1" && rm -r www cache && cp -as "$ALIKE/www" www; }
    echo >>"$(own "$folder/repodata/repomd.xml")"
    refused "has a bad signature"
    their_gpg --local-user stranger --armor -o "$(own "$folder/repodata/repomd.xml.asc")" --detach-sign "$folder/repodata/repomd.xml"
    refused "is not pinned by the recipe"
    their_gpg --local-user distribution --digest-algo SHA1 -o "$(own "$folder/repodata/repomd.xml.asc")" --detach-sign "$folder/repodata/repomd.xml"
    refused "signed with SHA-1"
    rm "$folder/repodata/repomd.xml.asc"
    refused "has no signature beside it"
    flip_byte "$(own "$folder"/repodata/*primary.xml*)" 100
    refused "does not match its hash"
    flip_byte "$(own "$folder"/Packages/k/kernel-devel*)" 5000
    refused "does not match its hash"
}

@test "where only packages are signed, an unsigned one or a stranger's is refused" {
    local folder=www/fedora/releases/43/Everything/$MACHINE/os package
    package=$(own "$folder"/Packages/k/make-*)
    rm -r "$folder/repodata"
    rpmsign --delsign "$package"
    createrepo_c --quiet "$folder"
    expect 6 resolve_for --os fedora:43 --kernel 6.17
    said "make-4.3-1.$MACHINE.rpm has no good signature"
    GNUPGHOME=$ALIKE/gnupg rpmsign -D "__gpg $(command -v gpg)" -D "_gpg_name stranger" --addsign "$package"
    gpgconf --homedir "$ALIKE/gnupg" --kill gpg-agent
    createrepo_c --quiet "$folder"
    expect 6 resolve_for --os fedora:43 --kernel 6.17
    said "make-4.3-1.$MACHINE.rpm has no good signature"
}

@test "no script of an rpm is run" {
    starts_no_script --os rocky:9 --kernel 5.14 --runfile "$RUNFILE"
}

# bats test_tags=full
@test "with rpm 6, a second signature by an unknown key, such as a post-quantum one, does no harm" {
    local folder=www/fedora/releases/43/Everything/$MACHINE/os package
    use_rpm_of forky rpmkeys rpmsign
    package=$(own "$folder"/Packages/k/make-*)
    rpmsign --delsign "$package"
    GNUPGHOME=$ALIKE/gnupg rpmsign -D "_openpgp_sign_id $(grep -Eom1 '[0-9A-F]{40}' "$ALIKE/recipes/fedora.yaml")!" --rpmv4 --rpmv6 --addsign "$package"
    GNUPGHOME=$ALIKE/gnupg rpmsign -D "_openpgp_sign_id stranger" --rpmv6 --addsign "$package"
    gpgconf --homedir "$ALIKE/gnupg" --kill gpg-agent
    rm -r "$folder/repodata"
    createrepo_c --quiet "$folder"
    expect 0 resolve_for --os fedora:43 --kernel 6.17
}

@test "a kernel that has left an rpm repository is found in the vault, and an old lock keeps building" {
    builds_as rocky:9.4 "5.14.0-427.13.1.el9_4.$MACHINE" usr/lib64 --kernel "5.14.0-427.13.1.el9_4.$MACHINE"
    said "AppStream in the vault"
    expect 0 resolve_for --os rocky:9 --kernel 5.14.0-427
    json_is .target.os.version 9.4
    expect 0 resolve_for --os fedora:43 --kernel 6.17.5
    json_is '.inputs[] | select(.role == "headers").locations[0].mirror' fedora-updates-archive
    expect 0 resolve_for --kernel "5.14.0-570.12.1.el9_6.$MACHINE"
    contains "$(jq -r '.inputs[] | select(.role == "headers").locations[0].path' <<<"$output")" 9.6/devel/
    expect 3 resolve_for --os rocky:9 --kernel 5.14.0-428
    said "The nearest: 5.14.0-570"

    expect 0 resolve_for --os rocky:9 --kernel 5.14 --write-lock old.json
    mv www/rocky/9 www/rocky-vault/9.6
    expect 0 build_for --lock old.json --os rocky:9 --cache empty
}

@test "a further distribution is one YAML file, with a private mirror and its credentials" {
    serve
    mkdir mine
    sed -e 's/^id: rocky/id: acme/; s/mirror: rocky$/mirror: acme/' \
        -e "s|^mirrors:|&\n  acme: {url: '$URL/rocky', credentials: ACME_LOGIN}|" "$ALIKE/recipes/rocky.yaml" >mine/acme.yaml
    misbehave "/rocky/9/ private"
    expect 4 build_for --recipes mine --os acme:9 --kernel 5.14
    said "HTTP 401"
    export ACME_LOGIN='ci:s3cr3t/@ word'
    builds_as acme:9.6 "5.14.0-570.17.1.el9_6.$MACHINE" usr/lib64 --recipes mine --os acme:9 --kernel 5.14
    lacks "$stderr$(cat out/*.lock.json)" s3cr3t
}

@test "the nightly workflow is valid, and a week of it runs every file of the full tests" {
    local day check workflow=$TOP/.github/workflows/nightly.yml
    needs_tool actionlint
    actionlint "$workflow"
    for day in {0..6}; do
        (cd "$TOP" && GITHUB_EVENT_NAME=schedule GITHUB_OUTPUT=$OLDPWD/plan env -u MAKEFLAGS bash -ec \
            "date() { echo $day; }; $(yaml <"$workflow" | jq -r '.[0].jobs.plan.steps[-1].run')")
    done
    sed 's/^checks=//' plan | jq -r '.[]' >checks
    contains "$(xargs <checks)" coverage fuzz bench
    mapfile -t check < <(grep ^test-full- checks)
    same "$(env -u MAKEFLAGS make -nC "$TOP" "${check[@]}" | grep ^bats | grep -o 'tests/full/[a-z0-9-]*.bats' | sort -u)" \
        "$(cd "$TOP" && printf '%s\n' tests/full/*.bats | sort)"
}

@test "the scheduled pipeline is valid, and its plan has every system that has kernels" {
    needs_tool actionlint
    actionlint "$TOP/ci/live-recipes.yml"
    printf '#!/bin/sh\nexec nvbuild "$@"\n' | install /dev/stdin build.sh
    GITHUB_OUTPUT=plan bash -ec "$(yaml <"$TOP/ci/live-recipes.yml" | jq -r '.[0].jobs.plan.steps[-1].run')"
    output=$(sed 's/^targets=//' plan)
    json_is 'map(.os | split(":")[0]) | unique | join(" ")' "almalinux amzn azurelinux centos debian fedora flatcar rocky ubuntu"
    HAS_RHEL=true GITHUB_OUTPUT=entitled bash -ec "$(yaml <"$TOP/ci/live-recipes.yml" | jq -r '.[0].jobs.plan.steps[-1].run')"
    contains "$(cat entitled)" rhel:9 rhel:10
    expect 0 nvbuild list kernels --os "$(jq -r 'map(.os | select(startswith("flatcar")))[0]' <<<"$output")"
}

# bats test_tags=full
@test "the live check has a row for each system, and none that could not be checked reads as passed" {
    export NVBUILD_PROGRAM=nvbuild-release NVBUILD_RUNFILE=$RUNFILE NVBUILD_MIRROR="$NVBUILD_MIRROR rhel=$NOWHERE amazon=off"
    expect 4 "$TOP/scripts/live-check.sh" rhel:9 amzn:2023
    printed "| rhel:9 | - | - | not reached | - | cannot download" "| amzn:2023 | - | - | not reached | - | " "turned off"
    expect 0 "$TOP/scripts/live-check.sh" flatcar:lts rhel:9
    printed "| flatcar:lts | 6.6.144-flatcar | $DRIVER | passed | not run | "
    expect 1 "$TOP/scripts/live-check.sh" rocky:10 ubuntu:22.04
    printed "| rocky:10 | - | - | FAILED | - | " "| ubuntu:22.04 | 5.15.0-30-generic | $DRIVER | passed | FAILED | "
    no_output find out -name '*.pem' -o -name '*.zst'
    NVBUILD_MIRROR=$(every_mirror_at "${NOWHERE/http/https}") expect 4 "$TOP/scripts/live-check.sh"
    same "$(grep -c "not reached" <<<"$output")" "$(nvbuild list os --json | jq '.os | map(select(.id != "talos")) | length')"
}

@test "a system, a format or a driver branch that has met only mocks is marked in the lists, the help and the build" {
    expect 0 env -u NVBUILD_RECIPES nvbuild list os --json
    json_is '[.os[] | select(.mock_only | not).id] | unique' '["debian"]'
    expect 0 env -u NVBUILD_RECIPES nvbuild list os
    same "$(awk '$1 == "debian:13" || $1 == "ubuntu:24.04" { print $4 }' <<<"$output" | xargs)" "real mocks"
    expect 0 nvbuild --help
    contains "$(tr -s ' ' <<<"$output")" "Systems all but debian" "Formats gke, operator, rpm and talos" "all but 470, 535, 550 and 555"
    expect 0 nvbuild resolve --os rocky:9 --kernel 5.14 --driver 620 --format tar,rpm --write-lock a.lock
    said "only against mocks for Rocky Linux, the rpm format and driver branch 620"
    expect 0 build_for --os rocky:9 --kernel 5.14
    expect 0 build_for --lock out/*.lock.json
    said "only against mocks for Rocky Linux,"
    expect 0 nvbuild resolve --os debian:13 --kernel 6.12 --driver 550 --mirror "debian=$FIXTURES/www/debian" --mirror "debian-security=$FIXTURES/www/debian-security"
    never_said mocks
}

@test "dnf keeps back a kernel that has no modules and goes on, takes both once it has, and removes them without a trace" {
    local file meta=nvbuild-nvidia-900-open-general
    build_for --kernel "6.17.1-300.fc43.$MACHINE" --format rpm -o first
    build_for --kernel "6.17.5-300.fc43.$MACHINE" --format rpm -o second
    build_for --kernel "6.17.9-300.fc43.$MACHINE" --format rpm --no-sign -o unsigned
    make_dnf_root
    publish_rpms first/*.rpm
    dnf_in install $meta
    same "$(modinfo -b root -k "6.17.1-300.fc43.$MACHINE" -F version nvidia)" "$DRIVER"
    make_rpm kmod 2
    publish_rpms www/fedora-updates-archive/43/*/kernel-core-* rpmbuild/RPMS/*/kmod-2-* unsigned/*.rpm
    expect 0 dnf_in upgrade
    said "nvbuild keeps the kernel 6.17.9-300.fc43.$MACHINE back"
    same "$(rpm --root "$PWD/root" -q --qf '%{version}' kmod)" 2
    expect 1 dnf_in install kernel-core-6.17.9
    expect 1 dnf_in install unsigned/*.rpm
    said "this one is by none"
    expect 1 dnf_in install nvidia-driver
    said conflicts
    same "$(installed_kernels)" 6.17.1
    publish_rpms second/*.rpm
    dnf_in upgrade kernel-core
    same "$(installed_kernels)" "6.17.1 6.17.5"
    for file in "6.17."{1,5}"-300.fc43.$MACHINE"; do same "$(modinfo -b root -k "$file" -F version nvidia)" "$DRIVER"; done
    expect 0 nvbuild verify --root root
    dnf_in remove 'nvbuild-*'
    no_output find root/{usr,etc} -name '*nvidia*' -o -name '*nvbuild*'
}

@test "rpm reads our packages and signs them, they are the same each time, and verify sees a changed header" {
    local file offset
    build_for --os fedora:43 --kernel 6.17 --format rpm
    (umask 077 && faketime '3 days' nvbuild-release --lock out/*.lock.json -j1 -o again)
    diff -r out again
    for file in out/*.rpm; do
        expect 0 rpmkeys --dbpath "$PWD/db" -Kv "$file"
        printed "Header SHA256 digest: OK" "Payload SHA256 digest: OK"
    done
    file=$(echo out/*-driver-*.rpm)
    contains "$(rpm --dbpath "$PWD/db" -qp --provides "$file")" "libnvidia-ml.so.1()(64bit)" "libcuda.so.1()(64bit)" nvidia-modprobe
    same "$(rpm --dbpath "$PWD/db" -qp --licensefiles "$file" | cut -d/ -f7-)" "usr/share/licenses/nvidia-driver/LICENSE"
    cp -r "$ALIKE/gnupg" . 2>/dev/null || true
    cp "$file" signed.rpm
    GNUPGHOME=$PWD/gnupg rpmsign -D "__gpg $(command -v gpg)" -D "_gpg_name distribution" --addsign signed.rpm
    gpgconf --homedir gnupg --kill gpg-agent
    contains "$(rpmkeys --dbpath "$PWD/db" -Kv signed.rpm)" "RSA/SHA"
    expect 0 nvbuild verify signed.rpm
    for offset in $(grep -abo -e add-package -e nvidia-smi "$file" | head -n 2 | cut -d: -f1); do
        cp "$file" changed.rpm
        flip_byte changed.rpm "$offset"
        expect 6 nvbuild verify changed.rpm
    done
}

@test "with a tarball, dnf takes only the kernels that have modules, unless it is told to take any" {
    build_for --kernel "6.17.1-300.fc43.$MACHINE" -o first
    build_for --kernel "6.17.5-300.fc43.$MACHINE" -o second
    make_dnf_root
    publish_rpms www/fedora-updates-archive/43/*/kernel-core-*
    nvbuild install first/*.tar.zst --root root
    dnf_in upgrade
    same "$(installed_kernels)" 6.17.1
    nvbuild install second/*.tar.zst --root root
    dnf_in upgrade
    same "$(installed_kernels)" "6.17.1 6.17.5"
    NVBUILD_ANY_KERNEL=yes dnf_in upgrade
    same "$(installed_kernels)" "6.17.1 6.17.5 6.17.9"
}

@test "where dnf runs no plug-in, an exclusion beside the user's own or a relation keeps the kernel back" {
    local own
    build_for --kernel "6.17.1-300.fc43.$MACHINE" --format tar,rpm
    make_dnf_root
    rm -r root/usr/lib/python3
    make_rpm dnf5 1
    publish_rpms www/fedora-updates-archive/43/*/kernel-core-* out/*.rpm rpmbuild/RPMS/*/dnf5-*
    for own in "" exclude=nvidia-driver "excludepkgs = nvidia-driver"; do
        printf '%s\n' "[main]" best=False "$own" >root/etc/dnf/dnf.conf
        cp root/etc/dnf/dnf.conf before
        nvbuild install out/*.tar.zst --root root
        dnf_in upgrade
        same "$(installed_kernels)" 6.17.1
        [ -z "$own" ] || expect 1 dnf_in install nvidia-driver
        nvbuild uninstall --root root
        cmp before root/etc/dnf/dnf.conf
    done
    same "$(stat -c %a root/etc/dnf/dnf.conf)" 600
    dnf_in install dnf5 nvbuild-nvidia-900-open-general
    expect 0 dnf_in upgrade
    same "$(installed_kernels)" 6.17.1
    build_for --kernel "6.17.5-300.fc43.$MACHINE" --format rpm -o second
    publish_rpms second/*.rpm
    dnf_in upgrade
    same "$(installed_kernels)" "6.17.1 6.17.5"
}

@test "an extension for a system with SELinux has its labels, and verify holds it to them" {
    local path
    needs_root # to set labels
    builds_as rhel:9.6 "5.14.0-570.17.1.el9_6.$MACHINE" usr/lib64 --os rhel:9 --kernel 5.14 --format tar,sysext
    unsquashfs -q -d tree "$(find . -name '*.raw')"
    for path in usr:usr usr/bin:bin usr/bin/nvbuild-node:bin usr/lib64:lib 'usr/lib/modules/*/updates/nvidia/nvidia.ko*:modules_object' \
        usr/lib/systemd/system/nvidia-start.service:systemd_unit_file; do
        same "$(python3 -c 'import glob, os, sys; print(os.getxattr(*glob.glob(sys.argv[1]), "security.selinux").decode())' "tree/${path%:*}")" \
            "system_u:object_r:${path#*:}_t:s0"
    done
    expect 0 nvbuild verify "$(find . -name '*.raw')"
    python3 -c 'import os; os.setxattr("tree/usr/bin", "security.selinux", b"system_u:object_r:shadow_t:s0")'
    mksquashfs tree other.img -no-exports -all-root -quiet -no-progress
    expect 6 nvbuild verify other.img
    said "usr/bin: it has another SELinux label"
}
