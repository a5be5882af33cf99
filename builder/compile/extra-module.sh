#!/bin/bash
# Builds another out-of-tree module in the sandbox, after NVIDIA's. One with a dkms.conf is built as
# DKMS would build it, and any other by kbuild.
# Usage: extra-module.sh NAME RELEASE MACHINE BUILD_DIR JOBS CC [MAKE_VARIABLE...]
# shellcheck disable=SC2034,SC2153,SC2154 # dkms.conf reads and sets variables
name=$1 kernelver=$2 arch=$3 kernel_source_dir=$4 parallel_jobs=$5 compiler=$(command -v "$6")
shift 6
set -e

# These modules' scripts take the running system for the target.
mkdir -p /tmp/tools
# shellcheck disable=SC2016 # the scripts expand them
{
    printf '#!/bin/sh\ncase $1 in -r) echo %s ;; -m | -p | -i) echo %s ;; *) echo Linux ;; esac\n' "$kernelver" "$arch" >/tmp/tools/uname
    printf '#!/bin/sh\nPATH=%s exec %s "$@"\n' "$PATH" "$compiler" | tee /tmp/tools/cc >/tmp/tools/gcc
}
chmod +x /tmp/tools/*
export PATH=/tmp/tools:$PATH MAKEFLAGS="-j$parallel_jobs -- CC=$compiler $*"
export KVER=$kernelver KDIR=$kernel_source_dir NVIDIA_SRC_DIR=/build/nvidia
KBUILD_EXTRA_SYMBOLS=
for table in /build/Module.symvers /usr/src/ofa_kernel/default/Module.symvers /build/extra/*/*/build/Module.symvers; do
    [ ! -e "$table" ] || KBUILD_EXTRA_SYMBOLS+=" $table"
done
export KBUILD_EXTRA_SYMBOLS

dkms_tree=/build/extra source_tree=/usr/src PACKAGE_NAME=$name PACKAGE_VERSION=0
cd "/usr/src/extra-modules/$name"
set +e
# shellcheck source=/dev/null # the module's
[ ! -e dkms.conf ] || . ./dkms.conf
set -e
folder=$dkms_tree/$PACKAGE_NAME/$PACKAGE_VERSION/build
mkdir -p "$folder"
cp -R . "$folder"
cd "$folder"
find . -name '*.ko' -delete
for file in "${PATCH[@]}"; do
    patch -p1 <"patches/$file"
done
[ -z "$PRE_BUILD" ] || eval "./$PRE_BUILD"
eval "${MAKE[0]:-make -C $KDIR M=$folder modules}"

mkdir -p "/build/built/$name"
find . -name '*.ko' ! -path '*/CMakeFiles/*' | while read -r module; do
    file=${module##*/}
    [[ ${#BUILT_MODULE_NAME[@]} -gt 0 && " ${BUILT_MODULE_NAME[*]} " != *" ${file%.ko} "* ]] ||
        cp "$module" "/build/built/$name"
done
