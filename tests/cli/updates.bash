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
    sed -i '/^store/d' root/usr/lib/nvbuild/index
    depmod -b root "$KERNEL"
}

# The loaded module, the one that modprobe finds, and the libraries are all of this version.
uses() { # VERSION
    same "$(cat root/sys/module/nvidia/version)" "$1"
    offers "$1"
}

offers() { # VERSION
    same "$(modinfo -b root -k "$(cat root/proc/sys/kernel/osrelease)" -F version nvidia)" "$1"
    same "$(basename "$(realpath "root/$LIBRARIES/libcuda.so.1")")" "libcuda.so.$1"
    same "$(find -L root/{usr,etc} -type l ! -name os-release ! -path '*/system/multi-user.target.wants/*')" ""
}

stored() { sed -n 's/^\(driver\|package\) \(.*\)-.*/\2/p' root/usr/lib/nvbuild/drivers/list | xargs; }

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
