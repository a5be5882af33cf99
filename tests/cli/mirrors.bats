#!/usr/bin/env bats
# Private rpm mirrors: client certificates, plain HTTP, vaults, and indexes that other tools wrote.
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
    local folder=www/dist/acme9/os
    enter "$BATS_FILE_TMPDIR"
    make_ca ca
    make_ca other-ca
    certify server ca 2 -addext subjectAltName=IP:127.0.0.1
    certify storage other-ca 2 -addext subjectAltName=IP:127.0.0.1
    certify 4711 ca 2
    certify stranger other-ca 2
    export -f certify make_ca
    faketime 2020-01-01 bash -c 'certify 1000 ca 30'

    mkdir -p $folder stage/usr/src
    touch stage/usr/src/.config
    printf '%s\n' "Name: kernel-devel" "Version: 5.14.0" "Release: 570.el9_6" "Summary: test" "License: MIT" %description \
        %install "cp -r $PWD/stage/. %{buildroot}" %files /usr/src/.config >package.spec
    sed -i 's|^cp|mkdir -p %{buildroot}; cp|' package.spec
    rpmbuild --quiet -bb -D "_topdir $PWD/rpmbuild" -D "_tmppath $PWD/tmp" -D "_rpmdir $folder" -D "_rpmformat 4" package.spec
    createrepo_c --quiet --no-database $folder
    cp "$FIXTURES/keyring.gpg" .
}

setup() {
    enter "$BATS_TEST_TMPDIR"
    cp -r "$BATS_FILE_TMPDIR"/{www,*.pem} .
    unset CURL_CA_BUNDLE SSL_CERT_FILE
    REPOSITORY=www/dist/acme9/os
}

# A system like Red Hat's, whose own server is at this address.
write_recipe() { # URL [WHAT_IS_SIGNED]
    mkdir -p mine
    NVBUILD_RECIPES=mine,$FIXTURES/recipes
    cat >mine/acme.yaml <<END
format: nvbuild-os
version: 1
id: acme
name: Acme
kind: rpm-md
mirrors:
  acme:
    url: $1/dist
    tls: {certificates: [$PWD/absent, $PWD/entitlement], authorities: [$PWD/host-ca.pem], advice: Register the host.}
  acme-vault: {url: '$1/vault'}
architectures: [x86_64, aarch64]
layout: {libraries: usr/lib64, modules: usr/lib/modules, firmware: usr/lib/firmware}
signed: ${2:-packages}
keyrings: [$FIXTURES/keyring.gpg]
suites:
  - {name: os, mirror: acme, path: 'acme{version}/os', vaults: [{mirror: acme-vault, path: '{version}/os'}]}
kernel:
  release: '{package_version}.{arch}{suffix}'
  build_dir: usr/src
  source_dir: usr/src
  minor: '\\.el[0-9]+_([0-9]+)'
  flavors: {general: {package: ^kernel-devel$}}
buildroot: {packages: []}
releases: [{version: 9, also: '^9\\.[0-9]+$', fingerprints: [$(grep -Eom1 '[0-9A-F]{40}' "$FIXTURES/recipes/debian.yaml")]}]
END
}

# As Red Hat's CDN does, it answers 403 to a client with no certificate.
serve_cdn() {
    serve server.pem server-key.pem ca.pem optional
    echo "/ entitled" >tls-server/rules
    write_recipe "$URL"
}

subscribe() { # SERIAL...
    local serial
    mkdir -p entitlement
    for serial; do cp "$serial"{,-key}.pem entitlement; done
    cp ca.pem host-ca.pem
}

add_mirror() { NVBUILD_MIRROR+=" $1"; }
kernels() { nvbuild list kernels --os acme:9 --json "$@"; }
finds_kernel() { expect 0 kernels "$@" && json_is '[.kernels[].release]' "[\"5.14.0-570.el9_6.$MACHINE\"]"; }
clients() { grep -o 'client=.*' "$1/requests" | sort -u | xargs; }

@test "a subscribed host's entitlement is used, and of two the one that lasts" {
    serve_cdn
    subscribe 1000 4711
    finds_kernel
    same "$(clients tls-server)" client=4711
}

@test "the host's entitlement is not shown to a server that --mirror names" {
    serve_cdn
    subscribe 4711
    write_recipe https://127.0.0.1:9
    expect 4 kernels --mirror "acme=$URL/dist" --mirror-ca acme=ca.pem
    said "HTTP 403"
    no_output clients tls-server
}

@test "without a CA or a certificate, or with an expired one, the error says what to do" {
    serve_cdn
    expect 4 kernels
    said "--mirror-ca acme=FILE" "Register the host."
    cp ca.pem host-ca.pem
    expect 4 kernels
    said "HTTP 403" "needs a client certificate: there is none in $PWD/absent or $PWD/entitlement" "--mirror-cert acme=FILE" \
        "Register the host." "--mirror acme=URL"
    subscribe 1000
    expect 4 kernels
    said "entitlement/1000.pem expired on 2020-01-31" "Register the host."
    rm entitlement/1000-key.pem
    expect 4 kernels
    said "needs a client certificate: $PWD/entitlement/1000.pem holds no private key"
}

@test "the user's certificate opens a server that demands one, by flag, variable or file" {
    serve server.pem server-key.pem ca.pem required
    write_recipe "$NOWHERE"
    subscribe 4711
    add_mirror "acme=$URL/dist"
    export NVBUILD_MIRROR_CA=acme=ca.pem
    # The host's entitlement is for the recipe's server, and this is another.
    expect 4 kernels
    said "--mirror-cert acme=FILE"
    expect 4 kernels --mirror-cert acme=stranger.pem
    said "stranger.pem may not give access"
    [ ! -e tls-server/requests ]
    finds_kernel --mirror-cert acme=4711.pem
    finds_kernel --mirror-cert acme=entitlement
    mkdir settings
    { printf '\xef\xbb\xbf' && cat 4711.pem 4711-key.pem; } | sed 's/$/\r/' >settings/both.txt
    echo "mirror-cert: {acme: both.txt}" >settings/nvbuild.yaml
    finds_kernel --config settings/nvbuild.yaml
    mv 4711-key.pem secret
    NVBUILD_MIRROR_CERT=acme=4711.pem NVBUILD_MIRROR_KEY=acme=secret finds_kernel
}

@test "a certificate that cannot work is refused before any request" {
    write_recipe "$NOWHERE"
    expect 2 kernels --mirror-cert 4711.pem
    said "expected NAME=FILE"
    expect 2 kernels --mirror-cert acne=4711.pem
    said "did you mean acme?"
    expect 2 kernels --mirror-key acme=4711-key.pem
    said "needs --mirror-cert"
    expect 6 kernels --mirror-cert acme=4711.pem --mirror-key acme=1000-key.pem
    said "1000-key.pem is not the key of 4711.pem"
    openssl pkey -in 4711-key.pem -aes256 -passout pass:secret -out locked.pem
    expect 6 kernels --mirror-cert acme=4711.pem --mirror-key acme=locked.pem
    said "one with a passphrase"
    expect 6 kernels --mirror-ca acme=4711-key.pem
    said "holds no certificate"
}

@test "the certificate follows a redirect on its own server, and goes to no other" {
    mkdir storage
    pushd storage
    ln -s ../www ../started .
    serve ../storage.pem ../storage-key.pem ../ca.pem optional
    local storage=$URL
    popd
    serve_cdn
    subscribe 4711
    ln -s . www/moved
    printf '%s\n' "/ entitled" "/dist/acme9/os/repodata/repomd.xml /moved{path} 1" "primary $storage{path}" >tls-server/rules
    SSL_CERT_FILE=other-ca.pem finds_kernel
    grep -q '/moved/.*repomd.xml client=4711' tls-server/requests
    contains "$(cat storage/tls-server/requests)" primary
    no_output clients storage/tls-server
    echo "repomd file://$PWD/$REPOSITORY/repodata/repomd.xml" >tls-server/rules
    expect 4 kernels
    said "a redirect that names no HTTP address"
    echo "repomd loop" >tls-server/rules
    expect 4 kernels
    said "too many redirects"
}

@test "an unsigned index may come over plain HTTP only from an address that the user gave" {
    serve
    write_recipe "$URL"
    expect 2 kernels
    said "must come over HTTPS"
    finds_kernel --mirror "acme=$URL/dist"
    said "has no signature and came without HTTPS"
    expect 6 nvbuild resolve --os acme:9 --kernel 5.14 --runfile "$RUNFILE" --mirror "acme=$URL/dist"
    said "kernel-devel-5.14.0-570.el9_6.$MACHINE.rpm has no good signature"
    finds_kernel --mirror "acme=$PWD/www/dist"
    never_said warning
}

@test "where either may be signed, an index with no signature is held to the rules for unsigned ones" {
    serve
    write_recipe "$URL" either
    expect 2 kernels
    said "must come over HTTPS"
    expect 6 nvbuild resolve --os acme:9 --kernel 5.14 --runfile "$RUNFILE" --mirror "acme=$PWD/www/dist"
    said "has no good signature"
    gpg --homedir "$FIXTURES/gnupg" --quiet --batch --local-user archive --armor --detach-sign "$REPOSITORY/repodata/repomd.xml"
    expect 0 nvbuild resolve --os acme:9 --kernel 5.14 --runfile "$RUNFILE"
    echo >>"$REPOSITORY/repodata/repomd.xml"
    expect 6 kernels
    said "has a bad signature"
}

@test "an older signed repomd.xml never replaces a newer one" {
    local index=$REPOSITORY/repodata/repomd.xml
    sign() { gpg --homedir "$FIXTURES/gnupg" --quiet --batch --yes --local-user archive --armor --detach-sign "$index"; }
    write_recipe "file://$PWD/www" metadata
    sign
    finds_kernel
    rm -r "${REPOSITORY:?}"/*
    createrepo_c --quiet --no-database --revision 1 --set-timestamp-to-revision "$REPOSITORY"
    sign
    finds_kernel
    said "is older than the copy in the cache"
    expect 0 nvbuild list kernels --os acme:9 --allow-expired
    lacks "$output" 5.14.0-570
    finds_kernel --offline
}

@test "a vault's 403 means that it has no such file, and a mirror's own does not" {
    gpg --homedir "$FIXTURES/gnupg" --quiet --batch --local-user archive --armor --detach-sign "$REPOSITORY/repodata/repomd.xml"
    serve
    write_recipe "$URL" metadata
    misbehave "/vault/ 403"
    expect 3 nvbuild resolve --os acme:9 --kernel 5.14.0-400 --runfile "$RUNFILE"
    said "The nearest: 5.14.0-570"
    contains "$(requests /vault/)" /9.5/os/ /9.0/os/
    nvbuild resolve --os acme:9 --kernel 5.14 --runfile "$RUNFILE" --write-lock a.lock
    misbehave "/vault/ 403" "/dist/ 404"
    expect 3 nvbuild fetch --lock a.lock --cache empty
    said "no mirror has kernel-devel"
    misbehave "/dist/ 403"
    expect 4 kernels
}

@test "repomd.xml may give its primary index no size, or another checksum than SHA-256" {
    write_recipe "file://$PWD/www"
    sed -i '/<size>/d' "$REPOSITORY/repodata/repomd.xml"
    finds_kernel
    rm -r cache "$REPOSITORY/repodata"
    createrepo_c --quiet --no-database --repomd-checksum sha512 "$REPOSITORY"
    finds_kernel
    rm "$REPOSITORY"/repodata/*primary*
    finds_kernel
    rm -r cache "$REPOSITORY/repodata"
    createrepo_c --quiet --no-database --repomd-checksum sha512 "$REPOSITORY"
    flip_byte "$REPOSITORY"/repodata/*primary.xml* 50
    expect 6 kernels
    said "does not match its hash"
}

@test "Flatcar's releases whose arm64 images cannot build modules are refused before any download" {
    mkdir -p site/releases-json
    feed() { jq -n '$ARGS.positional | map(split("=") | {key: .[0], value: {architectures: ["amd64", "arm64"],
        major_software: {kernel: [.[1]]}}}) | from_entries' --args "${@:2}" >"site/releases-json/releases-$1.json"; }
    feed lts 4081.3.9=6.6.144
    feed stable 4152.2.3=6.6.88 4230.2.0=6.6.94
    add_mirror "flatcar-site=$PWD/site"
    expect 3 nvbuild resolve --os flatcar:lts --arch arm64 --driver 580
    said "are x86_64 programs" "--os flatcar:stable"
    expect 0 nvbuild list kernels --os flatcar --arch arm64 --json
    json_is '[.kernels[].os]' '["flatcar:4230.2.0"]'
    expect 0 nvbuild list kernels --os flatcar --arch x86_64 --json
    json_is '.kernels | length' 3
}
