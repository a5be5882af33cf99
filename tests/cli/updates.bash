# Scratch nodes that get their drivers from the installer.
# shellcheck source=tests/cli/node.bash
source "$(dirname "${BASH_SOURCE[0]}")/node.bash"

setup() {
    enter "$BATS_TEST_TMPDIR"
    needs_root # for mknod
}

# Builds into the folder VERSION. The command may change the runfile's tree.
make_driver() { # VERSION [COMMAND [OPTION...]]
    "$TOP/tests/fixtures/make-runfile.sh" "$PWD/$1.run" "$1" zstd "${2:-true}"
    nvbuild-release --kernel 6.12 --runfile "$1.run" -o "$1" "${@:3}"
}

has_kernel() { # RELEASE
    mkdir -p "root/usr/lib/modules/$1"
    touch "root/usr/lib/modules/$1"/modules.{order,builtin,builtin.modinfo}
}

# One T4 and no driver. The stand-in nvidia-smi answers nothing, so health is off.
make_bare_node() {
    make_root root
    furnish_node
    gpu "$T4"
    configure health=off
}

# Installs as the first release did: at the usual paths, with an agent that knows no store, and no hashes.
install_flat() { # ARTIFACT
    tar --zstd -xvpf "$1" -C root --keep-directory-symlink | grep -v '/$' | jq -Rn --arg kernel "$KERNEL" \
        '{format: "nvbuild-install", version: 1, files: [inputs], kernels: [$kernel]}' |
        install -D -m 644 /dev/stdin root/var/lib/nvbuild/installed.json
    jq 'del(.ids)' "root/$MANIFEST" >manifest.json
    cp manifest.json "root/$MANIFEST"
    depmod -b root "$KERNEL"
}

# The loaded module, the one that modprobe finds, and the libraries are all of this version.
uses() { # VERSION
    same "$(cat root/sys/module/nvidia/version)" "$1"
    offers "$1"
}

offers() { # VERSION
    local kernel
    kernel=$(cat root/proc/sys/kernel/osrelease)
    # With both flavors, modprobe is to find neither.
    same "$(modinfo -b root -k "$kernel" -F version nvidia 2>/dev/null || modinfo -F version root/usr/lib/nvbuild/modules/"$kernel"/open/nvidia.ko*)" "$1"
    same "$(basename "$(realpath "root/$LIBRARIES/libcuda.so.1")")" "libcuda.so.$1"
    no_output find -L root/{usr,etc} -type l ! -name os-release ! -path '*/system/multi-user.target.wants/*'
}

stored() { find root/usr/lib/nvbuild/drivers -maxdepth 1 -name '[0-9]*' -printf '%f\n' | cut -d- -f1 | sort | xargs; }

# shellcheck disable=SC2034 # the tests give it to make_driver
DROP_V100="sed -i 's/\"0x1DB1\",/& \"legacybranch\": \"900.xx\",/' supported-gpus/*.json"

# Writes ./fix.patch, which gives nvidia.ko the field `fixed`.
make_patch() { # VERSION
    printf '%s\n' "--- a/nvidia/nv-pci.c" "+++ b/nvidia/nv-pci.c" "@@ -3,3 +3,4 @@" " MODULE_INFO(firmware, \"nvidia/$1/gsp_tu10x.bin\");" \
        '+MODULE_INFO(fixed, "yes");' " enum { NV_GPU_BAR1 = 1 };" " struct pci_dev *pci_dev;" >fix.patch
}

# Writes ./later-nvbuild, which differs in a comment of one of its units.
make_later_nvbuild() {
    LC_ALL=C sed 's/These would claim the GPU first/Those would claim the GPU first/' "$FIXTURES/bin/nvbuild-release" | install /dev/stdin later-nvbuild
}

# Runs tests/tools/interruptions.py for each way in which a node's driver changes.
check_interruptions() { # HOW EVERY
    local old=$BATS_FILE_TMPDIR/900.1 new=$BATS_FILE_TMPDIR/901.1
    interrupt() {
        expect 0 unshare --mount python3 "$TOP/tests/tools/interruptions.py" "${@:1:2}" root "${@:4}"
        echo "# $3: $output" >&3
    }
    unpack "$old"/*.tar.zst trees/900.1
    unpack "$new"/*.tar.zst trees/901.1
    make_bare_node
    echo 'const char i[] __attribute__((section(".modinfo"))) = "name=other";' |
        gcc -c -x c -o "root/usr/lib/modules/$KERNEL/other.ko" -
    depmod -b root "$KERNEL"
    cp -a root bare
    interrupt "$@" install none,900.1 nvbuild-release install "$old"/*.tar.zst
    nvbuild-release install "$old"/*.tar.zst --root root
    interrupt "$@" upgrade 900.1,901.1 nvbuild-release install "$new"/*.tar.zst
    nvbuild-release install "$new"/*.tar.zst --root root
    interrupt "$@" rollback 901.1,900.1 "$PWD/trees/901.1/usr/bin/nvbuild-node" rollback
    interrupt "$@" uninstall 901.1,none nvbuild-release uninstall
    rm -r root
    mv bare root
    install_flat "$old"/*.tar.zst
    interrupt "$@" "upgrade from the first release" 900.1,901.1 nvbuild-release install "$new"/*.tar.zst
}
