#!/usr/bin/env bats
# Refusals that the manual promises, and that no test of a feature comes across.
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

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

@test "a setuid file in a runfile is an ordinary one in the sandbox" {
    build_altered 0 "chmod 6755 kernel-open/Makefile nvidia-smi" --keep-work
    same "$(find cache/work -name nvidia-smi | wc -l) $(find cache/work -perm /6000)" "1 "
}

@test "an extension with a path outside /usr or a module index, and one with a path that Talos forbids, fail verify" {
    with_path() { # METADATA_FOLDER PATH
        install -D -m 644 /dev/null "root/$2"
        jq --arg path "$2" '.files += [.files[0] + {$path}]' "root/$1/manifest.json" >changed.json
        cp changed.json "root/$1/manifest.json"
        expect 6 nvbuild verify root
    }
    build --format sysext
    unsquashfs -q -d root out/*.raw
    with_path usr/share/nvbuild etc/passwd
    said "a system extension cannot have this path"
    with_path usr/share/nvbuild "usr/lib/modules/$KERNEL/modules.dep"
    said "it would hide the host's module index"
    make_kernel_tree tree 6.18.4-talos
    nvbuild --kernel-tree tree --driver "$DRIVER"
    mkdir layout
    rm -r root && mkdir root
    tar -xf out/*.talos.tar -C layout
    unpack_layers layout root
    with_path rootfs/usr/local/share/nvbuild rootfs/etc/passwd
    said "does not allow this path"
}
