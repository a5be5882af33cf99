# Assertions and small tools for every bats suite.
# shellcheck disable=SC2154 # bats sets status, output and stderr
bats_require_minimum_version 1.5.0

TOP=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
PATH=$PATH:/usr/sbin:/sbin
export TOP

# Nothing listens here. Sources that a test must not contact point at it.
export NOWHERE=http://127.0.0.1:9

# In CI, a test that cannot run fails. isolate() drops the variable, so it is read here.
export TESTS_MUST_RUN=${TESTS_MUST_RUN-${CI:-}}
if [ -n "$TESTS_MUST_RUN" ]; then
    skip() {
        echo "in CI, no test may be skipped: $*"
        exit 1
    }
fi

# Makes the run's folders reachable for other users, and drops the caller's settings.
isolate() {
    chmod 755 "$BATS_RUN_TMPDIR"
    umask 022
    unset CI MAKEFLAGS MAKELEVEL KBUILD_SIGN_PIN "${!NVBUILD_@}"
    # With the usual 256 MB of freed memory, each allocation faults in new pages and each fork copies more.
    export ASAN_OPTIONS=exitcode=99:quarantine_size_mb=16 UBSAN_OPTIONS=exitcode=99
    # Several users share a cache here.
    export NVBUILD_CACHE_SECRET=a-secret-for-the-tests
}

# Runs a command, keeps its stdout in $output and its stderr in $stderr, and checks its status.
expect() { # STATUS COMMAND...
    run --separate-stderr "${@:2}"
    [ "$status" -eq "$1" ] && return
    printf 'status %s, not %s, from: %s\n%s\n%s\n' "$status" "$1" "${*:2}" "$output" "$stderr"
    return 1
}

contains() { # TEXT PART...
    local part
    for part in "${@:2}"; do
        [[ $1 == *"$part"* ]] && continue
        printf 'expected "%s" in:\n%s\n' "$part" "$1"
        return 1
    done
}

lacks() { # TEXT PART...
    local part
    for part in "${@:2}"; do
        [[ $1 != *"$part"* ]] && continue
        printf 'did not expect "%s" in:\n%s\n' "$part" "$1"
        return 1
    done
}

said() { contains "$stderr" "$@"; }
never_said() { lacks "$stderr" "$@"; }
printed() { contains "$output" "$@"; }

same() { # FOUND EXPECTED
    [ "$1" = "$2" ] && return
    printf 'found:    %s\nexpected: %s\n' "$1" "$2"
    return 1
}

# The command must succeed, too.
no_output() { # COMMAND...
    local found
    found=$("$@") || { echo "status $? from: $*" && return 1; }
    same "$found" ""
}

# grep must have read its input, too.
no_match() { # ARGUMENT...
    local status=0
    grep "$@" || status=$?
    same "status $status from grep" "status 1 from grep"
}

# Checks what a jq filter makes of the last command's stdout.
json_is() { # FILTER EXPECTED
    same "$(jq -cr "$1" <<<"$output")" "$2"
}

sha256() { sha256sum <"$1" | cut -c1-64; }

needs_root() {
    [ "$(id -u)" -eq 0 ] || skip "needs root"
}

# Sets AS_USER to the prefix that runs a command as this user id; empty unless we are root.
as_user() { # UID
    AS_USER=()
    [ "$(id -u)" -ne 0 ] || AS_USER=(setpriv --reuid "$1" --regid "$1" --clear-groups)
    export AS_USER
}

# Waits up to 20 seconds for a command to succeed.
eventually() {
    local attempt
    for ((attempt = 0; attempt < 400; attempt++)); do
        "$@" && return
        sleep 0.05
    done
    echo "never came true: $*"
    return 1
}

unpack() { # ARCHIVE FOLDER
    mkdir -p "$2"
    tar --zstd -xpf "$1" -C "$2"
}

# Packs a folder with the headers that nvbuild writes, unless the options of tar say otherwise.
repack() { # FOLDER ARCHIVE [OPTION...]
    find "$1" -mindepth 1 -printf '%P\n' | LC_ALL=C sort |
        tar --zstd --format=ustar --owner=root:0 --group=root:0 --mtime=@946684800 "${@:3}" -cf "$2" -C "$1" --no-recursion -T -
}

# Writes a module as the kernel sees it after decompression.
plain_module() { # MODULE
    case $1 in
    *.xz) xz -dc "$1" ;;
    *.zst) zstd -dc "$1" ;;
    *.gz) gzip -dc "$1" ;;
    *) cat "$1" ;;
    esac
}

# Splits a signed module into PREFIX.ko and PREFIX.p7s, by the kernel's description of the trailer.
split_module() { # MODULE PREFIX
    local size
    plain_module "$1" >"$2.signed"
    same "$(tail -c 28 "$2.signed")" "~Module signature appended~"
    size=$(tail -c 32 "$2.signed" | od -An -N4 -tu4 --endian=big)
    head -c -$((size + 40)) "$2.signed" >"$2.ko"
    tail -c $((size + 40)) "$2.signed" | head -c $((size)) >"$2.p7s"
}

openssl_accepts() { # CONTENT SIGNATURE CERTIFICATE_PEM
    openssl cms -verify -binary -inform DER -in "$2" -content "$1" -certfile "$3" -nointern \
        -noverify -out /dev/null
}

# Puts a program from scripts/test-tools.sh on PATH, or skips the test.
needs_tool() { # NAME
    local found=("$TOP"/build/tools/*/bin/"$1")
    [ -x "${found[0]}" ] || skip "needs $1, from scripts/test-tools.sh"
    PATH=$PATH:${found[0]%/*}
}

# Copies the key into a new SoftHSM token with the PIN in ./pin, and sets TOKEN.
make_token() { # KEY
    local provider=("$TOP"/build/tools/debian/lib/*/ossl-modules/pkcs11.so)
    [ -e "${provider[0]}" ] || skip "needs pkcs11-provider, from scripts/test-tools.sh"
    mkdir -m 777 tokens
    install -D "${provider[0]}" providers/pkcs11.so
    echo "directories.tokendir = $PWD/tokens" >softhsm.conf
    echo pin-4821 >pin
    export SOFTHSM2_CONF=$PWD/softhsm.conf OPENSSL_MODULES=$PWD/providers
    export TOKEN="pkcs11:token=fleet;object=modules?module-path=/usr/lib/softhsm/libsofthsm2.so"
    softhsm2-util --init-token --free --label fleet --so-pin 9999 --pin pin-4821 >/dev/null
    softhsm2-util --import "$1" --token fleet --label modules --id 01 --pin pin-4821 >/dev/null
    chmod -R a+rwX tokens
}

yaml() { /usr/bin/python3 -c 'import json, sys, yaml; print(json.dumps(list(yaml.safe_load_all(sys.stdin))))'; }

flip_byte() { # FILE OFFSET
    python3 -c 'import sys
with open(sys.argv[1], "r+b") as f:
    f.seek(int(sys.argv[2])); byte = f.read(1)[0]; f.seek(int(sys.argv[2])); f.write(bytes([byte ^ 1]))' "$@"
}

# Prints NAME=URL/NAME for every mirror of the built-in recipes.
every_mirror_at() { # URL
    sed -n '/^mirrors:/,/^$/s|^  \([a-z0-9-]*\):.*|\1='"$1"'/\1|p' "$TOP"/recipes/*.yaml "$TOP"/recipes/os/*.yaml | sort -u
}

# Makes NAME.tar, a docker-archive of one program that runs with these arguments.
make_container_image() { # NAME REFERENCE PROGRAM ARGUMENT...
    mkdir "$1"
    tar -chf "$1/layer.tar" -C "${3%/*}" "${3##*/}"
    jq -n --arg arch "$(dpkg --print-architecture)" --arg layer "sha256:$(sha256 "$1/layer.tar")" --args \
        '{architecture: $arch, os: "linux", config: {Entrypoint: $ARGS.positional}, rootfs: {type: "layers", diff_ids: [$layer]}}' \
        "/${3##*/}" "${@:4}" >"$1/config.json"
    jq -n --arg name "$2" '[{Config: "config.json", RepoTags: [$name], Layers: ["layer.tar"]}]' >"$1/manifest.json"
    tar -cf "$1.tar" -C "$1" layer.tar config.json manifest.json
}

# Makes NAME.deb, with one file.
make_package() { # NAME DEPENDS [ARCHITECTURE]
    mkdir -p "$1"/{DEBIAN,usr/share}
    echo "$1" >"$1/usr/share/$1"
    printf '%s\n' "Package: $1" "Version: 1" "Architecture: ${3:-all}" "Depends: $2" "Maintainer: none" "Description: test" >"$1/DEBIAN/control"
    dpkg-deb --root-owner-group -b "$1" "$1.deb" >/dev/null
}

# Sets REGISTRY. With "secure", it has TLS and a password, from the files in $FILES.
start_registry() { # [secure]
    printf '%s\n' "version: 0.1" "storage: {filesystem: {rootdirectory: $PWD/store}}" "http:" "  addr: 127.0.0.1:0" >registry.yml
    [ $# -eq 0 ] || printf '%s\n' "  tls: {certificate: $FILES/ca.crt, key: $FILES/tls.key}" \
        "auth: {htpasswd: {realm: test, path: $FILES/users}}" >>registry.yml
    docker-registry serve registry.yml >registry.log 2>&1 3>&- &
    echo $! >>started
    eventually grep -q "listening on" registry.log
    REGISTRY=$(grep -o 'listening on [0-9.:]*' registry.log | cut -d' ' -f3)
    export REGISTRY
}

# Puts tests/tools/registry_front.py before a registry, logs in to it, and sets REGISTRY.
start_front() {
    start_registry
    mkdir -p front "$HOME/.docker"
    python3 "$TOP/tests/tools/registry_front.py" "${REGISTRY#*:}" front >front/log 2>&1 3>&- &
    echo $! >>started
    eventually test -s front/port
    REGISTRY=127.0.0.1:$(cat front/port)
    jq -n '{auths: {(env.REGISTRY): {auth: "ci:secret-password" | @base64}}}' >"$HOME/.docker/config.json"
}

# With the certificate's public key, and no way out of this host.
cosign_with() { # CERTIFICATE COMMAND ARGUMENT...
    needs_tool cosign
    openssl x509 -in "$1" -pubkey -noout >cosign.pub
    https_proxy=$NOWHERE no_proxy=127.0.0.1 cosign "$2" --key cosign.pub --insecure-ignore-tlog "${@:3}"
}

# The command that the manual gives for a disk image.
cosign_checks_disk() { # CERTIFICATE DISK
    needs_tool cosign
    openssl x509 -in "$1" -pubkey -noout >key.pub
    # shellcheck disable=SC2016 # the inner shell expands it
    https_proxy=$NOWHERE DISK=$2 bash -c "$(sed -n '/^\$ cosign verify-blob-attestation/{ s/^..//; s/node\.qcow2/$DISK/g; p }' "$TOP/docs/registries.md")"
}

# Plants an advisory for each source package of Debian 13, and sets $output to "PACKAGE ADVISORY" for each that trivy finds.
scan() { # SBOM SOURCE[=FIXED_VERSION]...
    needs_tool trivy
    python3 "$TOP/tests/tools/advisories.py" trivy "debian 13" "${@:2}"
    https_proxy=$NOWHERE expect 0 trivy sbom --cache-dir trivy --skip-db-update --offline-scan --skip-version-check --disable-telemetry -f json "$1"
    output=$(jq -r '.Results[]?.Vulnerabilities[]? | "\(.PkgName) \(.VulnerabilityID)"' <<<"$output" | sort)
}

# Prints the files of an unpacked OCI layout's layers, in their order.
layers_of() { # LAYOUT
    jq -r --arg top "$1/blobs/sha256/" '$top + .layers[].digest[7:]' "$1/blobs/sha256/$(jq -r '.manifests[0].digest[7:]' "$1/index.json")"
}

unpack_layers() { layers_of "$1" | xargs -n 1 tar -C "$2" -xf; } # LAYOUT FOLDER

# Runs a command without a variable, where an empty one would be refused.
without() { (unset "$1" && "${@:2}"); } # NAME COMMAND...

# Compiles an earlier release, from this repository's history, into ./source.
build_release() { # COMMIT
    mkdir source
    git -c safe.directory='*' -C "$TOP" archive "$1" | tar -x -C source
    env -u MAKEFLAGS make -s -C source -j"$(nproc)" CFLAGS=-O0 LDFLAGS= CROSS_CC=none build/nvbuild
}

# Starts etcd and kube-apiserver on loopback, and points kubectl at them.
start_apiserver() { # [OPTION...]
    local ports
    needs_tool etcd && needs_tool kube-apiserver && needs_tool kubectl
    read -ra ports < <(python3 -c 'import socket
print(*[s.getsockname()[1] for s in [socket.create_server(("127.0.0.1", 0)) for _ in range(3)]])')
    etcd --data-dir etcd --listen-peer-urls "http://127.0.0.1:${ports[0]}" --listen-client-urls "http://127.0.0.1:${ports[1]}" \
        --advertise-client-urls "http://127.0.0.1:${ports[1]}" >etcd.log 2>&1 3>&- &
    echo $! >>started
    disown
    echo "token,admin,admin,system:masters" >tokens
    kube-apiserver --etcd-servers "http://127.0.0.1:${ports[1]}" --bind-address 127.0.0.1 --secure-port "${ports[2]}" \
        --advertise-address 127.0.0.1 --endpoint-reconciler-type none --service-cluster-ip-range 10.0.0.0/24 \
        --cert-dir certs --token-auth-file tokens --authorization-mode RBAC --allow-privileged \
        --service-account-issuer test --service-account-key-file "$NVBUILD_KEY" \
        --service-account-signing-key-file "$NVBUILD_KEY" "$@" >apiserver.log 2>&1 3>&- &
    echo $! >>started
    disown
    export KUBECONFIG=$PWD/kubeconfig no_proxy=127.0.0.1
    kubectl config set-cluster test --server "https://127.0.0.1:${ports[2]}" --insecure-skip-tls-verify
    kubectl config set-credentials admin --token token
    kubectl config set-context test --cluster test --user admin
    kubectl config use-context test
    eventually kubectl get --raw /readyz >/dev/null 2>&1
}
