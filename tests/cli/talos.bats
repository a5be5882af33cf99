#!/usr/bin/env bats
# --kernel-tree and --toolchain, and the extension for Talos.
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

setup() {
    enter "$BATS_TEST_TMPDIR"
    unset NVBUILD_KEY NVBUILD_CERT
    make_kernel_tree tree 6.18.4-talos
}

from_tree() { nvbuild --kernel-tree tree --driver "$DRIVER" "$@"; }

# Unpacks the extension into ./layer, and lists its files and links in $output.
open_extension() {
    rm -rf layout layer
    mkdir layout layer
    tar -xf out/*.talos.tar -C layout
    unpack_layers layout layer
    output=$(cd layer/rootfs && find . ! -type d -printf '%P\n')
}

@test "--os talos without a tree says why, in a few lines" {
    expect 3 nvbuild --os talos --driver "$DRIVER"
    said "Talos publishes no kernel headers" "--kernel-tree DIR"
    [ "$(wc -l <<<"$stderr")" -le 4 ]
    expect 3 nvbuild --os talos:1.13.2 --kernel 6.18 --driver "$DRIVER"
    said "Talos publishes no kernel headers"
}

@test "a tree gives an extension that is signed with the tree's key, in the imager's form" {
    expect 0 from_tree --os talos:v1.13.9
    said "the kernel tree's own" "gcc-99 from Debian 13"
    expect 0 nvbuild verify out/*.talos.tar --cert tree/certs/signing_key.x509
    open_extension
    printed usr/lib/modules/6.18.4-talos/extras/nvidia.ko "usr/lib/firmware/nvidia/$DRIVER/gsp_tu10x.bin" \
        etc/ld.so.cache usr/local/lib/libc.so.6 usr/local/lib/modprobe.d/nvbuild.conf
    lacks "$output" systemd busybox
    same "$(cd layer && echo *)" "manifest.yaml rootfs"
    layers_of layout | xargs -rn 1 tar -tvf >entries
    [ -s entries ]
    no_match -v '^[-dl]' entries
    same "$(layers_of layout | xargs -n 1 tar -tf | sort -u | wc -l)" "$(find layer -mindepth 1 | wc -l)"
    same "$(jq -c '.manifests[].platform' layout/index.json)" "{\"architecture\":\"$ARCH\",\"os\":\"linux\"}"
    same "$(yaml <layer/manifest.yaml | jq -c '.[0] | [.version, .metadata.version, .metadata.compatibility.talos.version]')" \
        "[\"v1alpha1\",\"$DRIVER-v1.13.9\",\">= v1.13.0 < v1.14.0\"]"
    # Where the GPU Operator's validator looks: on the host, and below /usr/local.
    [ -x layer/rootfs/usr/bin/nvidia-smi ]
    [ -s layer/rootfs/usr/local/lib64/libnvidia-ml.so.1 ]
    expect 0 skopeo inspect "oci:layout"
    same "$(yaml <out/*.talos-profile.yaml | jq -r '.[0].input.systemExtensions[0].ociPath').tar" "/$(echo out/*.talos.tar)"
}

@test "each service has its root, and its entrypoint is mounted in" {
    local file name
    from_tree
    open_extension
    for file in layer/rootfs/usr/local/etc/containers/*.yaml; do
        output=$(yaml <"$file" | jq '.[0]')
        name=$(jq -r .name <<<"$output")
        [ -d "layer/rootfs/usr/local/lib/containers/$name" ]
        [ -x "layer/rootfs$(jq -r .container.entrypoint <<<"$output")" ]
        json_is '[.depends[] | length] | unique' '[1]'
        json_is '.container.mounts | any(.destination == "/usr/local")' true
    done
    same "$name" nvidia-start
}

@test "an older Talos gets only the paths that it allows" {
    from_tree --os talos:1.8.3 --profile full
    open_extension
    printed lib/modules/6.18.4-talos/extras/nvidia.ko etc/vulkan/icd.d/nvidia_icd.json
    no_match -Ev '^(lib/(modules|firmware)|lib64/ld-linux-x86-64.so.2|usr/local|etc/vulkan)' <<<"$output"
    rm -r out
    from_tree --os talos:1.12
    open_extension
    no_match -Ev '^(usr/lib/(modules|firmware|ld-linux)|usr/bin/ldconfig|usr/local)' <<<"$output"
    expect 3 from_tree --os talos:1.4
    expect 2 from_tree --modules both
    said "cannot hold both kinds"
}

@test "talosctl accepts a generated configuration with the patch applied" {
    needs_tool talosctl
    from_tree --set "options.nvidia=NVreg_RegistryDwords='a: b' NVreg_EnableGpuFirmware=0"
    talosctl gen config test https://127.0.0.1:6443 --output-types worker -o worker.yaml 2>/dev/null
    talosctl machineconfig patch worker.yaml --patch "@$(echo out/*.talos-patch.yaml)" -o patched.yaml
    expect 0 talosctl validate --config patched.yaml --mode metal --strict
    output=$(yaml <patched.yaml)
    json_is '.[0].machine.kernel.modules | [map(.name), .[0].parameters]' \
        "[[\"nvidia\",\"nvidia_uvm\",\"nvidia_modeset\"],[\"NVreg_RegistryDwords='a: b' NVreg_EnableGpuFirmware=0\"]]"
}

@test "neither the compile nor the cache gets the tree's key, wherever it lies" {
    cp tree/certs/signing_key.pem tree/include/stray.pem
    ln -s "$PWD/tree/certs/signing_key.pem" tree/scripts/link
    altered_runfile 'echo "! grep -rl -e \"-BEGIN PRIVATE KEY\" /usr/src && [ -e /usr/src/kernel/build/.config ]" >kernel-open/before.sh'
    expect 0 nvbuild --kernel-tree tree --runfile altered.run
    run ! grep -rl -e "$(sed -n 2p tree/certs/signing_key.pem)" cache out
    lacks "$(cat out/*.lock.json)" "$PWD"
}

@test "another key draws a warning, and a tree with no key gets the default one" {
    expect 0 from_tree --key "$FIXTURES/test.key" --cert "$FIXTURES/test.crt"
    said "this is not the key of the kernel tree, whose kernel refuses it"
    rm -r tree/certs
    expect 0 from_tree
    said signing-key.pem
}

@test "a lock replays with the same tree from anywhere, and refuses a changed one" {
    from_tree
    cp -r tree "moved tree"
    touch "moved tree/scripts/leftover.o"
    expect 6 nvbuild --lock out/*.lock.json --cache empty --no-sign
    said "Give that file again with --kernel-tree"
    expect 0 nvbuild --lock out/*.lock.json --cache empty --kernel-tree "moved tree" -o again
    diff out/SHA256SUMS again/SHA256SUMS
    echo >>tree/include/linux/pci.h
    expect 2 nvbuild --lock out/*.lock.json --kernel-tree tree
    said "contradicts the lock"
}

@test "a tree that was built with O= works, for any OS and format" {
    mkdir -p objects/{include,scripts}
    mv tree/{.config,Module.symvers,certs} objects
    mv tree/include/{config,generated} objects/include
    mv tree/scripts/mod objects/scripts
    echo "include $PWD/tree/Makefile" >objects/Makefile
    expect 0 nvbuild --kernel-tree objects --driver "$DRIVER" --os debian:12
    said "gcc-99 from Debian 12"
    expect 0 nvbuild verify out/*debian12-6.18.4-talos*.tar.zst
}

@test "a tree is checked before anything is downloaded" {
    refused() { # STATUS MESSAGE COMMAND
        rm -rf copy && cp -a tree copy && (cd copy && eval "$3")
        expect "$1" nvbuild --kernel-tree copy --driver "$DRIVER"
        said "$2"
    }
    refused 6 "is not a kernel tree" "rm Makefile"
    refused 6 "modules_prepare\` is not enough" ": >Module.symvers"
    refused 6 "has no include/generated/autoconf.h" "rm include/generated/autoconf.h"
    refused 3 "lacks CONFIG_MODULES=y" "sed -i /CONFIG_MODULES=/d .config"
    refused 6 ".config has CONFIG_NUMA=y, and the tree was not built with that" "echo CONFIG_NUMA=y >>.config"
    expect 2 from_tree --kernel 6.12
    expect 6 nvbuild --kernel-tree nowhere --driver "$DRIVER"
    no_output find . -path './cache/sha256/*'
    refused 3 "scripts/mod/modpost of 6.18.4-talos cannot run" "echo '#!/lib/ld-musl.so.1' >scripts/mod/modpost"
    said "--toolchain DIR"
}

@test "a compiler that no archive has must come with --toolchain: a prefix, or a whole root" {
    local deb
    make_kernel_tree other 6.18.4-talos 'CC_VERSION_TEXT="gcc (GCC) 77.2.0"'
    expect 3 nvbuild --kernel-tree other --driver "$DRIVER"
    said "none of Debian 13, Debian 12 has that" "--toolchain DIR"
    mkdir root prefix
    for deb in "$FIXTURES"/www/debian/pool/bookworm/*.deb; do
        [[ $deb == *linux-* ]] || dpkg-deb -x "$deb" root
    done
    ln -s usr/bin root/bin
    ln -s mawk root/usr/bin/awk
    sed 's/99 (test) 99.1.0/77 (GCC) 77.2.0/; s/gcc-77 (/gcc (/' root/usr/bin/gcc-99 | install /dev/stdin root/usr/bin/gcc-77
    mv root/usr/bin/gcc root/usr/bin/real-gcc
    sed -i 's/exec gcc/exec real-gcc/' root/usr/bin/gcc-77
    expect 0 nvbuild --kernel-tree other --driver "$DRIVER" --toolchain root
    said "which is the whole buildroot"
    install -D -t prefix/bin root/usr/bin/{gcc-77,real-gcc} "$(gcc -print-prog-name=cc1)"
    expect 0 nvbuild --kernel-tree other --driver "$DRIVER" --toolchain prefix -o prefixed
    expect 0 nvbuild inspect prefixed/*.talos.tar --json
    json_is '.kernels[0].compiler' "gcc (GCC) 77.2.0"
    expect 2 build --toolchain prefix
}
