#!/usr/bin/env bats
# An image brings every library that its programs link to.
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

# Publishes a fabric manager that is linked to these libraries, and prints its version and zlib's.
publish() { # LIBRARY...
    local platform=linux-x86_64
    [ "$MACHINE" = x86_64 ] || platform=linux-sbsa
    mkdir -p redist/fm/bin
    touch redist/fm/LICENSE
    printf '#include <stdio.h>\n#include <zlib.h>\nint main(void) { printf("%s %%s", zlibVersion()); }\n' "$DRIVER" |
        gcc -x c -o redist/fm/bin/nv-fabricmanager - -Wl,--no-as-needed "${@/#/-l:}"
    tar -cJf redist/fm.tar.xz -C redist fm
    jq -n --arg hash "$(sha256 redist/fm.tar.xz)" --arg size "$(stat -c %s redist/fm.tar.xz)" \
        "{fabricmanager: {version: \"$DRIVER\", \"$platform\": {relative_path: \"fm.tar.xz\", sha256: \$hash, size: \$size}}}" \
        >"redist/redistrib_$DRIVER.json"
    NVBUILD_MIRROR+=" nvidia-redist=$PWD/redist"
}

unpack_layer() { # FORMAT
    mkdir "$1" "$1.layout"
    tar -xf out/*".$1.tar" -C "$1.layout"
    unpack_layers "$1.layout" "$1"
}

@test "the fabric manager runs in the operator's image and in Talos's extension, with zlib and libstdc++" {
    local loader
    publish libz.so.1 libstdc++.so.6
    expect 0 build --fabric-manager --format operator,talos
    unpack_layer operator
    unpack_layer talos
    expect 0 bwrap --unshare-all --ro-bind operator / "$(find operator -type f -name nv-fabricmanager -printf '/%P')"
    same "$output" "$(redist/fm/bin/nv-fabricmanager)"
    # With the mounts and the environment of the extension's service.
    loader=$(readelf -p .interp redist/fm/bin/nv-fabricmanager | grep -o '/.*')
    expect 0 bwrap --unshare-all --ro-bind talos/rootfs/usr/local /usr/local --ro-bind talos/rootfs/usr/local/lib "${loader%/*}" \
        --setenv LD_LIBRARY_PATH /usr/local/lib:/usr/local/lib/nvbuild/lib /usr/local/bin/nv-fabricmanager
    same "$output" "$(redist/fm/bin/nv-fabricmanager)"
    [ -s talos/rootfs/usr/local/lib/nvbuild/lib/libgcc_s.so.1 ]
    [ ! -e talos/rootfs/usr/local/lib/libz.so.1 ]
}

@test "a library that nothing needs stays out, and one that no package has is named before the compile" {
    publish libz.so.1
    expect 0 build --fabric-manager --format talos
    unpack_layer talos
    same "$(find talos -name 'libz*' -printf %f -o -name 'libgcc*' -printf %f -o -name 'libstdc*' -printf %f)" libz.so.1
    publish libz.so.1 libyaml-0.so.2
    expect 6 build --fabric-manager --format operator
    said "nv-fabricmanager needs libyaml-0.so.2" fabric_runtime
    never_said "compile "
}
