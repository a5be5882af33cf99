#!/usr/bin/env bats
# The manual, the manual pages, completion and `make install` say and do what the program does.
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

options_of() { nvbuild-release "$1" --help | grep -oE '^ .{0,4} --[a-z-]+' | grep -oE -- '--.*'; }

# Runs a page's commands in order, with the tiny driver, a scratch root and a local registry. Those that
# need a VM, another OS or the user's own files get as far as having their options checked.
# shellcheck disable=SC2034 # the commands use the variables
run_page() { # PAGE
    local line ROOT=root KEY=other.pem SHA256 cannot_run='^nvbuild (test|image|matrix|publish|promote|list artifacts)|:TAG|pull .*--from-root|--os [frt]|--as ignition|-aws|pkcs11:|--matrix|--extra-module|--patch|--with|--kernel-tree|qcow2|6\.6 '
    enter "$(mktemp -d -p "$BATS_TEST_TMPDIR")"
    unset NVBUILD_KEY NVBUILD_CERT
    export NVBUILD_CACHE=$BATS_TEST_TMPDIR/cache NVBUILD_REBUILD=false NVBUILD_PLAIN_HTTP=true
    make_root root
    printf '%s\n' "Package: linux-image-$KERNEL" "Status: install ok installed" "Architecture: $ARCH" "Version: 1" \
        "Maintainer: none" "Description: test" >root/var/lib/dpkg/status
    cat "$FIXTURES"/test.{key,crt} | install -D -m 600 /dev/stdin "$HOME/.local/state/nvbuild/signing-key.pem"
    cat "$FIXTURES"/other.{key,crt} >other.pem
    "$TOP/tests/tools/fleet_nodes.py" 3 >nodes.json
    cp "$FIXTURES/test.key" signing-key.pem
    openssl x509 -in "$FIXTURES/test.crt" -outform DER -out signing-cert.der
    grep -q 'nvbuild keygen -o keys' "$1" || install -D other.pem keys/signing-key.pem
    while read -r line; do
        line=$(sed -E "s/--driver [0-9.]+/--driver $DRIVER/; s,root /( |\$),root root\1,g; s,registry.example.org,$REGISTRY/$(basename "$1" .md)," <<<"$line")
        lacks "$line" "root /"
        if [[ $line =~ $cannot_run ]]; then
            expect 6 eval "${line% >*} --config nothing"
            said "cannot read nothing"
            continue
        fi
        # Each section that starts with a build starts afresh.
        [[ $line != "nvbuild --"* ]] || { rm -rf out && nvbuild-release uninstall --root root; }
        # A page may start from what an earlier step built.
        if [[ $line =~ out/nvidia-\*(\.[a-z.]+) ]] && ! compgen -G "out/nvidia-*${BASH_REMATCH[1]}"; then
            build --format tar,sysext,operator 2>/dev/null
        fi
        [[ $line != *SHA256* ]] || SHA256=$(sha256 out/*-unsigned.tar.zst)
        expect 0 eval "nvbuild-release ${line#nvbuild }"
        echo "$line" >>"$BATS_TEST_TMPDIR/ran"
    done < <(python3 "$TOP/tests/tools/manual.py" commands "$1")
}

@test "the commands that the manual shows work" {
    local page
    needs_tool docker-registry
    start_registry
    for page in "$TOP"/*.md "$TOP"/docs/*.md; do
        grep -qE '^ *(\$ )?nvbuild ' "$page" || continue
        echo "$page"
        run_page "$page"
    done
    [ "$(wc -l <"$BATS_TEST_TMPDIR/ran")" -ge 25 ]
}

@test "the manual's links lead somewhere, the index lists each page, and troubleshooting quotes real messages" {
    local page text
    expect 0 python3 "$TOP/tests/tools/manual.py" links "$TOP"/*.md "$TOP"/docs/*.md
    same "$output" ""
    for page in "$TOP"/docs/[a-z]*.md; do
        contains "$(cat "$TOP/docs/README.md")" "(${page##*/})"
    done
    # shellcheck disable=SC2016 # they are Markdown's
    while read -r text; do
        grep -qF -- "$text" "$TOP/build/nvbuild" || same "no such message" "$text"
    done < <(sed -n 's/^| `\([^`]*\)` |.*/\1/p' "$TOP/docs/troubleshooting.md")
}

@test "every option that the manual names exists, and the agent's page has each of the agent's" {
    local command option
    for command in $(commands); do options_of "$command"; done >known
    nvbuild-node --help | grep -oE -- '--[a-z-]+' | tee agent >>known
    echo --version >>known
    expect 0 python3 "$TOP/tests/tools/manual.py" options "$TOP"/*.md "$TOP"/docs/*.md
    [ ${#lines[@]} -gt 300 ]
    no_match -vxFf known <<<"$output"
    while read -r option; do contains "$(cat "$TOP/docs/node.md")" "$option"; done <agent
}

@test "the annotated recipe builds, the example files load, and the annotated lock has only real members" {
    block() { python3 "$TOP/tests/tools/manual.py" blocks "$TOP/docs/$1.md" | jq -r "map(select(.language == \"$2\"))[$3].text"; }
    # shellcheck disable=SC2016 # it is jq's
    members() { jq -r '. as $lock | paths | map(strings) | join(".")' | sort -u; }
    mkdir recipes
    block recipes yaml 0 | sed "s/^      - [0-9A-F]\{40\}/      - $(grep -m1 -oE '[0-9A-F]{40}' "$FIXTURES/recipes/debian.yaml")/" >recipes/example.yaml
    expect 0 nvbuild-release --recipes recipes --recipes "$NVBUILD_RECIPES" --os example --kernel 6.12 --driver "$DRIVER" \
        --mirror "example=file://$FIXTURES/www/debian" --keyring "$FIXTURES/keyring.gpg"
    expect 0 nvbuild inspect out/*.tar.zst
    printed example:13
    block definitions yaml 1 >fleet.yaml
    expect 0 nvbuild matrix fleet.yaml --dry-run --json
    json_is '.targets | length' 4
    block formats jsonc 0 | grep -v '^ *//' | members >shown
    expect 0 resolve
    no_output comm -23 shown <(members <<<"$output")
}

@test "the reference and the manual page have every command and option that --help has" {
    local command option page
    expect 0 groff -man -ww -Tascii -P-cbou -rLL=2000n "$TOP/build/nvbuild.1"
    same "$stderr" ""
    page=$(tr -s " " <<<"$output")
    printed "$(nvbuild --version)"
    for command in $(commands); do
        grep -q "^| \`$command" "$TOP/docs/reference.md"
        contains "$page" "$(nvbuild "$command" --help | sed -n 2p) Options: $(options_of "$command" | xargs | sed 's/ /, /g')."
        for option in $(options_of "$command"); do
            grep -qF "\`$option" "$TOP/docs/reference.md"
            grep -qE -- "^ +(-., )?$option( |\$)" <<<"$page"
        done
    done
    same "$option" --help
}

@test "the agent's manual page has every command and option that its --help has" {
    expect 0 groff -man -ww -Tascii -P-cbou "$TOP/man/nvbuild-node.8"
    same "$stderr" ""
    # shellcheck disable=SC2046 # one word each
    printed $(nvbuild-node --help | grep -oE -- '^  [a-z]+|--[a-z-]+')
}

@test "bash completes commands, options and values" {
    offers() {
        COMP_WORDS=(nvbuild "$@") COMP_CWORD=$#
        _nvbuild
        echo "${COMPREPLY[*]}"
    }
    # shellcheck source=completions/nvbuild.bash
    source "$TOP/completions/nvbuild.bash"
    same "$(offers ins)" "inspect install"
    same "$(offers --kernel-)" "--kernel-tree --kernel-flavor"
    same "$(offers verify x --c)" "--cert --cache --config"
    same "$(offers cache '')" "info prune"
    same "$(offers --os flat)" flatcar
    no_output offers verify ''
    local option
    for option in --modules --profile --format --with --sandbox --as; do
        expect 2 nvbuild "$option" x
        said "expected $(offers "$option" '' | sed 's/ / or /g')"
    done
}

@test "zsh completes commands, options and values" {
    cat >drive.zsh <<END
zmodload zsh/zpty
zpty shell zsh -f
zpty -w shell 'fpath=($TOP/completions \$fpath); autoload compinit; compinit -Du; bindkey -e'
zpty -w shell 'show() { print -r -- "\$BUFFER" >>lines; BUFFER= }; zle -N show; bindkey ^G show; echo ready\$?'
zpty -r shell text '*ready0*'
for typed; do zpty -wn shell "nvbuild \$typed"\$'\t\C-g'; done
zpty -w shell exit
while zpty -r shell text; do :; done
END
    expect 0 timeout 60 zsh -f drive.zsh boots "--modules pro" "verify x --ce" "cache pr" "--os azure" "--kernel 6 --deb" "--format sys" "--with f"
    same "$(sed 's/^nvbuild //; s/ $//' lines | paste -sd,)" \
        "bootstrap,--modules proprietary,verify x --cert,cache prune,--os azurelinux:3.0,--kernel 6 --debug-symbols,--format sysext,--with fabric-manager"
}

@test "make install honors PREFIX and DESTDIR, and the program is hardened" {
    expect 0 env -u MAKEFLAGS make -s -C "$TOP" -o all install PREFIX=/opt/x DESTDIR="$PWD/a b"
    cd "a b/opt/x"
    ls share/{man/man1/nvbuild.1,man/man8/nvbuild-node.8,bash-completion/completions/nvbuild,zsh/site-functions/_nvbuild,doc/nvbuild/docs/node.md}
    no_output python3 "$TOP/tests/tools/manual.py" links share/doc/nvbuild/{,docs/}*.md
    same "$(bin/nvbuild --version)" "nvbuild $(sed -n '1s/.*(\(.*\)).*/\1/p' "$TOP/debian/changelog")"
    contains "$(readelf -dlW --dyn-syms bin/nvbuild)" BIND_NOW PIE GNU_RELRO __stack_chk_fail printf_chk
}

@test "build.sh asks dnf for Fedora's names of what is missing" {
    mkdir bin
    ln -s "$(type -P dirname)" "$(type -P uname)" "$(type -P env)" bin
    printf '#!/bin/sh\necho 0\n' | install /dev/stdin bin/id
    # shellcheck disable=SC2016 # the scripts expand them
    printf '#!/bin/sh\n[ "$4" = gcc ]\n' | install /dev/stdin bin/rpm
    printf '#!/bin/sh\necho dnf "$@"; exit 7\n' | install /dev/stdin bin/dnf
    expect 7 env PATH="$PWD/bin" "$TOP/build.sh" --version
    said "dnf install" " glibc-static " " libsolv-devel " " debian-keyring "
    never_said " gcc " "-dev " cross
    expect 1 env PATH="$PWD/bin" "$TOP/build.sh" test
    said "needs Debian"
}
