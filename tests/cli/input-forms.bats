#!/usr/bin/env bats
# As people type and save things: the clean form's result, or a message with file, line and cause.
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

as_windows_saves() { printf '\xef\xbb\xbf' && sed 's/$/\r/'; }

@test "v6.12, R900, Debian:Trixie, x86-64 and stray spaces give the clean form's lock" {
    resolve --os debian:13 >clean
    nvbuild resolve --kernel v6.12 --driver R900 --os Debian:Trixie --arch "${MACHINE/_/-}" | cmp clean -
    nvbuild resolve --kernel " 6.12 " --driver=$'900.10\r' --os " debian : 13 " --arch " ${ARCH^^}" --modules "Open " \
        --format "TAR, tar" --kernel-flavor General | cmp clean -
    NVBUILD_KERNEL=" V6.12, " NVBUILD_DRIVER="r900 " NVBUILD_JSON=No nvbuild resolve | cmp clean -
}

@test "unquoted 6.10, 550.90 and 24.04 keep their digits, in every kind of YAML file" {
    printf '%s\n' "# The fleet" "kernel: 6.10  # not 6.1" "driver: 550.90" | as_windows_saves >c.yaml
    expect 3 nvbuild resolve --config c.yaml
    said "driver    550.90." "no general kernel 6.10 for"
    printf '%s\n' "format: nvbuild-matrix" "version: 1" "kernels: [6.10]" "drivers: [550.90]" | as_windows_saves >m.yaml
    expect 3 nvbuild matrix m.yaml --dry-run --json
    json_is '.targets[0].name' "6.10 550.90 $MACHINE"
    mkdir own
    sed -e 's/^id: debian/id: own/' -e "s/version: '\\?13'\\?/version: 24.04/" -e "s/version: '\\?12'\\?/version: 22.10/" \
        "$FIXTURES/recipes/debian.yaml" | as_windows_saves >own/os.yaml
    expect 0 nvbuild list os --recipes own --json
    json_is '[.os[] | select(.id == "own").version]' '["22.10","24.04"]'
}

@test "a lock with CRLF and a BOM is the same lock; a comment or an unquoted version gets its line" {
    resolve >clean
    as_windows_saves <clean >saved
    nvbuild --lock clean -o a
    nvbuild --lock saved -o b
    diff -r a b
    sed '3i // pinned for the audit' clean >saved
    expect 6 nvbuild fetch --lock saved
    said "saved:3:" "JSON has no comments"
    sed 's/"version": "13"/"version": 24.04/' clean >saved
    expect 6 nvbuild fetch --lock saved
    said "saved:$(grep -n ' 24.04' saved | cut -d: -f1): target.os.version:" "put it in quotes"
    sed 's/^  "inputs"/  "imputs"/' clean >saved
    expect 6 nvbuild fetch --lock saved
    said "saved:$(grep -n '^  "imputs' saved | cut -d: -f1): imputs:" "did you mean inputs?"
}

@test "a patch with CRLF and a BOM gives the same modules" {
    printf '%s\n' "--- a/nvidia/main.c" "+++ b/nvidia/main.c" "@@ -1,2 +1,3 @@" " #include <linux/module.h>" \
        '+MODULE_INFO(patched, "yes");' ' MODULE_LICENSE("Dual MIT/GPL");' >clean.patch
    as_windows_saves <clean.patch >saved.patch
    build --patch clean.patch -o a
    build --patch saved.patch -o b
    unpack a/*.tar.zst a/root
    unpack b/*.tar.zst b/root
    diff -r {a,b}/root/"$MODULES"
}

@test "paths with spaces and accents, no HOME and umask 077 give the same bytes" {
    local home="$PWD/Zoë's build 50%, été"
    build --format tar,sysext,operator
    mkdir -p "$home/tmp"
    cp -r "$FIXTURES"/{test.key,test.crt,recipes} "$home"
    ln -s "$FIXTURES/www" "$home/www"
    (cd "$home" && umask 077 && env -u HOME -u NVBUILD_RECIPES TMPDIR="$home/tmp" LC_ALL=C nvbuild --kernel 6.12 --driver "$DRIVER" \
        --format tar,sysext,operator --cache "$home/cache" --key test.key --cert "$home/test.crt" --recipes "$home/recipes" \
        --mirror "debian=$home/www/debian" -o "$home/out")
    diff -r out "$home/out"
    make_root "$home/root"
    (umask 077 && env -u HOME nvbuild install "$home"/out/*.tar.zst --root "$home/root")
    no_output find "$home/root/usr/lib/nvbuild" "$home/root/$MODULES" ! -perm -004
}

@test "with no home at all, the error says what to name" {
    needs_root
    as_user 64999
    expect 2 "${AS_USER[@]}" env -u HOME -u NVBUILD_CACHE nvbuild resolve --kernel 6.12 --driver "$DRIVER"
    said "--cache DIR"
}

@test "a mistyped system, flavor, GPU or setting gets a suggestion" {
    expect 3 resolve --os debian13
    said "did you mean debian:13?"
    expect 3 resolve --os debian:trixy
    said "did you mean debian:trixie?"
    expect 3 resolve --kernel-flavor clud
    said "did you mean cloud?"
    expect 3 resolve --gpu h10o
    said "did you mean h100?"
    expect 2 resolve --set lables=no
    said "did you mean labels?"
}
