#!/usr/bin/env bats
# Nothing is used unless a pinned key or a known hash vouches for it.
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

SUITE=www/debian/dists/trixie

resign() { # KEY CODENAME [FIELD]
    "$TOP/tests/fixtures/sign-suite.sh" "$FIXTURES/gnupg" "$1" "$SUITE" "${@:2}"
}

@test "an altered InRelease exits 6, and is not kept for --offline" {
    serve
    sed -i 's/^Acquire-By-Hash: yes/Acquire-By-Hash: no/' "$SUITE/InRelease"
    expect 6 build
    said "InRelease has a bad signature"
    left_nothing
    expect 4 resolve --offline
}

@test "a key that is in the keyring but not pinned exits 6" {
    serve
    resign stranger trixie
    expect 6 build
    said "is not pinned by the recipe"
}

@test "a key that is not in the keyring exits 6, until --keyring has it" {
    NVBUILD_RECIPES=recipes
    cp -r "$FIXTURES/recipes" recipes
    gpg --homedir "$FIXTURES/gnupg" --export stranger >stranger.gpg
    sed -i "s|$FIXTURES/keyring.gpg|$PWD/stranger.gpg|" recipes/debian.yaml
    expect 6 resolve
    said "is not in the keyring"
    expect 0 resolve --keyring "$FIXTURES/keyring.gpg"
}

# Makes the archive's keyring package hold this keyring, and gives the host one with a stranger's key.
outdate_host() { # KEYRING
    cp -r "$FIXTURES/recipes" recipes
    NVBUILD_RECIPES=recipes
    gpg --homedir "$FIXTURES/gnupg" --export stranger >archive.gpg
    sed -i "s|$FIXTURES/keyring.gpg|$PWD/archive.gpg|" recipes/debian.yaml
    install -D "$1" package/usr/share/keyrings/archive.gpg
    printf '%s\n' "Package: debian-archive-keyring" "Version: 1" "Architecture: all" "Maintainer: none" "Description: test" |
        install -D -m 644 /dev/stdin package/DEBIAN/control
    dpkg-deb -b package www/debian/pool/trixie/keyring.deb
    (cd www/debian && apt-ftparchive packages pool/trixie) | xz -1 >"$SUITE/main/binary-$ARCH/Packages.xz"
    resign archive trixie
}

@test "a host whose keyring is too old, or missing, gets the keys from the archive's own package, once" {
    serve
    outdate_host "$FIXTURES/keyring.gpg"
    expect 0 resolve
    said "from the archive's debian-archive-keyring"
    rm archive.gpg
    expect 0 resolve
    expect 0 resolve --offline
    same "$(requests keyring.deb | wc -l)" 1
}

@test "a keyring from the archive counts only for the pinned keys" {
    serve
    outdate_host "$FIXTURES/keyring.gpg"
    resign stranger trixie
    expect 6 resolve
    said "is not pinned by the recipe"
}

@test "a post-quantum key, which gpgv cannot read, does not hide the keys after it" {
    # A public key's packet (RFC 9580, 5.5.2.3): version 6, a time, ML-DSA-87+Ed448, and the key.
    { printf '\xc6\x0e\x06\x68\0\0\0\x1f\0\0\0\x04KEY!' && cat "$FIXTURES/keyring.gpg"; } >mixed.gpg
    cp -r "$FIXTURES/recipes" recipes
    sed -i "s|$FIXTURES/keyring.gpg|$PWD/mixed.gpg|" recipes/debian.yaml
    NVBUILD_RECIPES=recipes expect 0 resolve
}

@test "text outside the signature is never read" {
    serve
    resolve >clean.lock
    printf 'Valid-Until: Sat, 01 Jan 2000 00:00:00 UTC\n' | cat "$SUITE/InRelease" - >padded
    mv padded "$SUITE/InRelease"
    expect 0 resolve
    same "$output" "$(cat clean.lock)"
    printf 'Codename: trixie\n' | cat - "$FIXTURES/$SUITE/InRelease" >"$SUITE/InRelease"
    expect 6 resolve
}

@test "another suite's signed index exits 6" {
    serve
    resign archive bookworm
    expect 6 resolve
    said "is the index of bookworm, not of trixie"
}

@test "an expired index exits 6, unless --allow-expired" {
    serve
    resign archive trixie "Valid-Until: Sat, 01 Jan 2000 00:00:00 UTC"
    expect 6 resolve
    said "expired on 2000-01-01" --allow-expired
    expect 0 resolve --allow-expired
}

@test "a portal's page in place of an index exits 6" {
    serve
    misbehave "InRelease html"
    expect 6 resolve
    said "is not a signed index"
}

@test "a Packages file that does not match InRelease exits 6" {
    serve
    misbehave "trixie/main corrupt"
    expect 6 build
    said "Packages.xz does not match its hash"
    left_nothing
}

@test "an index that moved on since InRelease is still found by hash" {
    serve
    misbehave "Packages.xz corrupt"
    expect 0 resolve
}

@test "a package with a wrong hash exits 6, and the next run is clean" {
    local fault
    serve
    for fault in corrupt html; do
        misbehave "gcc-99 $fault"
        expect 6 build
        said "gcc-99_99.1.0-1_$ARCH.deb does not match its hash"
        left_nothing
        no_output ls cache/partial
    done
    misbehave
    expect 0 build
}

@test "a wrong hash in a lock exits 6, even for the file inside a good archive" {
    resolve | jq '.inputs[0].sha256 = "0" * 64' >a.lock
    expect 6 nvbuild --lock a.lock
    said "NVIDIA-Linux-$MACHINE-$DRIVER.run in it has the SHA-256 $(sha256 "$RUNFILE")"
    left_nothing
}

@test "a damaged cache entry is not trusted" {
    resolve >a.lock
    nvbuild fetch --lock a.lock
    echo damage >>"cache/sha256/$(sha256 "$RUNFILE")"
    use_mirror "$NOWHERE"
    expect 4 nvbuild --lock a.lock --offline
    said "is damaged"
    left_nothing
}

@test "a damaged runfile exits 6" {
    cp "$RUNFILE" flipped.run
    printf XY | dd of=flipped.run bs=1 seek=2000 conv=notrunc status=none
    head -c -100 "$RUNFILE" >short.run
    head -n 7 "$RUNFILE" >header.run
    for file in flipped.run short.run header.run; do
        expect 6 nvbuild --kernel 6.12 --runfile "$file"
        said "$file is damaged"
    done
    no_output ls cache/sha256
    sed '3s/=.*/=00000000000000000000000000000000/' short.run >unchecked.run
    expect 6 nvbuild --kernel 6.12 --runfile unchecked.run
    said "is damaged"
    touch empty.run
    for file in empty.run "$FIXTURES/test.crt"; do
        expect 6 nvbuild --kernel 6.12 --runfile "$file"
        said "is not an NVIDIA driver runfile"
    done
    left_nothing
}

@test "a driver with no published hash comes over HTTPS only, and its hash is locked" {
    local path=xfree86/Linux-$MACHINE/900.30/NVIDIA-Linux-$MACHINE-900.30.run
    serve
    local plain=$URL
    expect 4 nvbuild resolve --kernel 6.12 --driver 900.30
    said "needs HTTPS"
    openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 \
        -keyout tls.key -out tls.crt 2>/dev/null
    serve tls.crt tls.key
    local command=(nvbuild resolve --kernel 6.12 --driver 900.30 --mirror "nvidia-xfree86=$URL/xfree86")
    expect 4 "${command[@]}"
    said "SSL_CERT_FILE can name a private CA"
    expect 0 env -u CURL_CA_BUNDLE SSL_CERT_FILE=tls.crt "${command[@]}"
    said "no hash is published"
    json_is '.inputs[0].sha256' "$(sha256 "www/$path")"
    echo "900.30 $plain/$path" >tls-server/rules
    expect 4 env CURL_CA_BUNDLE=tls.crt "${command[@]}"
    no_output requests 900.30
}

@test "an older signed index never replaces a newer one" {
    serve
    resolve >newer.json
    cp cache/index/debian_trixie saved
    resign archive trixie "Date: $(date -Ru -d 'last week')"
    expect 0 resolve
    said "is older than the copy in the cache" "using that copy"
    cmp - newer.json <<<"$output"
    expect 0 resolve --allow-expired
    said "--allow-expired accepts it"
    cmp saved cache/index/debian_trixie
}

@test "an index that an expired key signed is refused" {
    local fingerprint
    serve
    mkdir -m 700 gnupg
    own_gpg() { gpg --homedir gnupg --quiet --batch --passphrase '' "$@" 2>/dev/null; }
    own_gpg --faked-system-time 20200101T000000 --quick-generate-key old ed25519 sign 1y
    fingerprint=$(own_gpg --with-colons --list-keys | awk -F: '$1 == "fpr" { print $10 }')
    own_gpg --export >old.gpg
    echo "Codename: trixie" | own_gpg --faked-system-time 20200102T000000 --clearsign >www/debian/dists/trixie/InRelease
    gpgconf --homedir gnupg --kill gpg-agent
    cp -r "$FIXTURES/recipes" recipes
    sed -Ei "s/[0-9A-F]{40}/$fingerprint/" recipes/debian.yaml
    NVBUILD_RECIPES=recipes expect 6 resolve --keyring old.gpg
    said "is expired or revoked"
}

@test "a clock that was never set is named as the cause, and not the keyring" {
    expect 1 faketime '1970-01-02' nvbuild-release resolve --kernel 6.12 --driver "$DRIVER"
    said "Set the clock"
}

@test "Flatcar's list of releases and the fabric manager's index come over HTTPS only" {
    serve
    expect 2 nvbuild list kernels --os flatcar
    said "must come over HTTPS"
    expect 4 resolve --fabric-manager
    said "needs HTTPS"
}
