#!/usr/bin/env bats
# --extra-module and --symvers.
# shellcheck source=tests/cli/node.bash
source "$BATS_TEST_DIRNAME/node.bash"

setup_file() { :; }

setup() {
    enter "$BATS_TEST_TMPDIR"
    mkdir -p "my fs/myfs"
    printf '%s\n' '#include <linux/module.h>' 'MODULE_LICENSE("GPL");' 'MODULE_INFO(version, "1.2");' \
        'int nv_core(void), __rcu_read_lock(void);' 'int init_module(void) { return nv_core() + __rcu_read_lock(); }' >"my fs/myfs/main.c"
    cat >"my fs/dkms.conf" <<'END'
PACKAGE_NAME=myfs
PACKAGE_VERSION=1.2
BUILT_MODULE_NAME[0]=myfs
MAKE[0]="sh ./build.sh $kernelver"
END
    cat >"my fs/build.sh" <<'END'
set -e
[ "$(uname -r)" = "$1" ] && [ -e "$NVIDIA_SRC_DIR/nv-pci.c" ]
mkdir table
cat "/lib/modules/$1/build/Module.symvers" /build/all.symvers >table/Module.symvers
cp -R "$KDIR/include" table
sh "/lib/modules/$1/source/scripts/kbuild.sh" cc "/lib/modules/$1/source" table myfs
END
}

@test "an extra module is built against the driver, signed, packed, loaded after it and unloaded before it" {
    needs_root
    expect 0 build --extra-module "my fs"
    said "5 open modules"
    make_node out/*-local.*.tar.zst
    split_module "root/$MODULES/myfs.ko.xz" module
    openssl_accepts module.ko module.p7s "$FIXTURES/test.crt"
    gpu "$T4"
    expect 0 node start
    contains "$(calls insmod | tail -n 1)" myfs.ko
    expect 0 node stop
    same "$(calls rmmod | head -n 1)" "rmmod myfs"
    expect 0 nvbuild --lock out/*.lock.json --cache empty --extra-module "my fs" -o again
    diff out/SHA256SUMS again/SHA256SUMS
}

@test "a GPL module cannot go with the proprietary driver, and with both it goes with the open one" {
    expect 6 build --extra-module "my fs" --modules proprietary
    said "needs both __rcu_read_lock" "use --modules open"
    expect 0 build --extra-module "my fs" --modules both
    same "$(tar -tf out/*.tar.zst | grep myfs)" "usr/lib/nvbuild/modules/$KERNEL/open/myfs.ko.xz"
}

@test "an extra module that is no module, or does not compile, is named" {
    expect 6 build --extra-module "my fs/myfs"
    said "has no dkms.conf, Kbuild or Makefile"
    echo "#error broken" >>"my fs/myfs/main.c"
    expect 5 build --extra-module "my fs"
    said "the extra module myxfs does not compile" "#error broken"
    left_nothing
}

@test "--symvers goes where NVIDIA's build looks for OFED, and verify knows its symbols" {
    printf '0x0000abcd\tib_register_peer_memory_client\t/ofed/ib_core\tEXPORT_SYMBOL\t\n' >Module.symvers
    # shellcheck disable=SC2016 # these are make's variables
    altered_runfile 'echo "int ib_register_peer_memory_client(void); int f(void) { return ib_register_peer_memory_client(); }" >>kernel-open/nvidia-peermem/main.c
        echo "mkdir table; cp -R /lib/modules/*/build/* table; cat /usr/src/ofa_kernel/default/Module.symvers >>table/Module.symvers; true" >kernel-open/before.sh
        sed -i "s/\$(SYSOUT)/table/" kernel-open/Makefile'
    expect 6 nvbuild --kernel 6.12 --runfile altered.run
    said "it needs ib_register_peer_memory_client, which nothing exports"
    expect 0 nvbuild --kernel 6.12 --runfile altered.run --symvers Module.symvers
    expect 0 nvbuild inspect out/*.tar.zst --json
    json_is '.kernels[0].symbols.ib_register_peer_memory_client | [.crc, .provider]' '["0x0000abcd","ib_core"]'
    expect 6 build --symvers "my fs/dkms.conf"
    said "is not a Module.symvers"
}
