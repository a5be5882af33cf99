#!/usr/bin/env bats
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

setup() {
    enter "$BATS_TEST_TMPDIR"
    unset NVBUILD_KEY NVBUILD_CERT
    KEY=$FIXTURES/test.key CERT=$FIXTURES/test.crt
}

@test "one key gives one artifact, as PEM, DER, combined, PKCS#12 or under a passphrase" {
    gives_the_same() {
        rm -rf again
        expect 0 build -o again "$@"
        diff -r out again
    }
    build --key "$KEY" --cert "$CERT"
    openssl pkey -in "$KEY" -outform DER -out key.der
    openssl x509 -in "$CERT" -outform DER -out cert.der
    cat "$CERT" "$KEY" | sed 's/$/\r/' >combined.pem
    openssl rsa -in "$KEY" -traditional -aes256 -passout pass:sesame -out locked.pem
    openssl pkcs8 -topk8 -in "$KEY" -passout pass:sesame -outform DER -out locked.der
    openssl pkcs12 -export -inkey "$KEY" -in "$CERT" -passout pass:sesame -out both.p12
    printf 'sesame\r\n' >passphrase
    gives_the_same --key key.der --cert cert.der
    gives_the_same --key combined.pem
    gives_the_same --key <(cat "$KEY" "$CERT")
    gives_the_same --key locked.pem --cert "$CERT" --passphrase-file passphrase
    NVBUILD_PASSPHRASE=sesame gives_the_same --key locked.der --cert "$CERT"
    KBUILD_SIGN_PIN=sesame gives_the_same --key both.p12
    unpack out/*.tar.zst root
    cmp cert.der root/usr/share/nvbuild/signing-cert.der
    openssl_accepts "root/$MANIFEST" "root/$MANIFEST.p7s" "$CERT"
}

@test "an unusable key is refused before any big download" {
    serve
    openssl pkey -in "$KEY" -aes256 -passout pass:sesame -out locked.pem
    expect 6 build --key locked.pem --cert "$CERT" </dev/null
    said "cannot unlock locked.pem" --passphrase-file
    NVBUILD_PASSPHRASE=guess expect 6 build --key locked.pem --cert "$CERT"
    said "the passphrase is wrong"
    expect 6 build --key "$KEY" --cert "$FIXTURES/other.crt"
    said "does not belong to the key"
    expect 6 build --key "$CERT"
    said "holds no private key"
    expect 6 build --key missing.pem
    expect 2 build --key "$KEY"
    said "--cert"
    expect 2 build --key "$KEY" --no-sign
    openssl req -x509 -newkey ed25519 -nodes -subj /CN=ed -keyout ed.pem -out ed.crt 2>/dev/null
    expect 6 build --key ed.pem --cert ed.crt
    said "cannot sign kernel modules"
    no_output requests /pool/
}

@test "an ECDSA key signs only for a kernel that can check it" {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-384 -nodes -subj /CN=ec \
        -keyout ec.pem -out ec.crt 2>/dev/null
    expect 0 build --key ec.pem --cert ec.crt
    said "will not be reproducible"
    expect 3 nvbuild --kernel 6.12.1 --driver 900 --key ec.pem --cert ec.crt
    said "cannot check ECDSA"
}

@test "the default key is made once, is private, and draws a warning in CI" {
    local folder=$HOME/.local/state/nvbuild
    expect 0 build
    said "(new)" "mokutil --import $folder/signing-cert.der"
    never_said warning
    same "$(stat -c %a "$folder/signing-key.pem")" 600
    CI=true expect 0 build -o again
    said "warning:  CI is set"
    diff -r out again
    expect 0 nvbuild verify out/*.tar.zst --cert "$folder/signing-cert.der"
}

@test "keygen makes a code-signing pair, and never replaces one" {
    NVBUILD_PASSPHRASE=sesame expect 0 nvbuild keygen -o keys --name "GPU fleet" --json
    json_is .sha256 "$(sha256 keys/signing-cert.der)"
    contains "$(openssl x509 -inform DER -in keys/signing-cert.der -noout -text)" "GPU fleet" \
        "4096 bit" "Code Signing" "CA:FALSE" "Subject Key Identifier"
    same "$(stat -c %a keys/signing-key.pem)" 600
    grep -q ENCRYPTED keys/signing-key.pem
    cp -a keys before
    expect 1 nvbuild keygen -o keys
    diff -r before keys
    NVBUILD_PASSPHRASE=sesame expect 0 build --key keys/signing-key.pem
    said "as CN=GPU fleet"
}

@test "--no-sign makes no key, and verify says that the artifact is unsigned" {
    build --no-sign
    [ ! -e "$HOME/.local/state/nvbuild/signing-key.pem" ]
    expect 0 nvbuild verify out/*-unsigned.tar.zst
    said "it is unsigned"
    expect 6 nvbuild verify out/*-unsigned.tar.zst --cert "$CERT"
    said "manifest.json: it is not signed" "nvidia.ko.xz: it is not signed"
}

@test "an empty key or certificate setting is an error, and no fall to the default" {
    NVBUILD_KEY="" expect 2 build
    said "NVBUILD_KEY is empty"
    NVBUILD_CERT="" expect 2 nvbuild verify any.tar.zst
    said "NVBUILD_CERT is empty"
    unset NVBUILD_KEY NVBUILD_CERT
    for line in "key:" 'key: ""' "cert:" "cert: ~"; do
        echo "$line" >config.yaml
        expect 6 build --config config.yaml
        said "config.yaml:1"
    done
    left_nothing
}
