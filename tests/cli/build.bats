#!/usr/bin/env bats
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

NAME=nvidia-$DRIVER-open-compute-debian13-$KERNEL-$MACHINE

files_in() { tar --zstd -tf "$1" | grep -v '/$' | LC_ALL=C sort; }
manifest() { tar --zstd -xOf out/*.tar.zst "$MANIFEST" | jq -cr "$1"; }

@test "an unprivileged build writes the tarball, its lock and SHA256SUMS" {
    serve
    as_user 65534
    expect 0 "${AS_USER[@]}" nvbuild --kernel 6.12 --driver 900 --json
    said "in bubblewrap" "verify "
    same "$(LC_ALL=C ls -A out)" "$(printf '%s\n' SHA256SUMS "$NAME.lock.json" "$NAME.tar.zst"{,.spdx.json})"
    json_is '.artifacts | map({format, path, sha256, size})' "[{\"format\":\"tar\",\"path\":\"out/$NAME.tar.zst\",\"sha256\":\"$(sha256 "out/$NAME.tar.zst")\",\"size\":$(stat -c %s "out/$NAME.tar.zst")}]"
    (cd out && sha256sum --strict -c SHA256SUMS)
    same "$(manifest .lock)" "$(jq -c . "out/$NAME.lock.json")"
    same "$(manifest '.kernels[0].compiler')" "gcc-99 (test) 99.1.0"
    no_output requests linux-image
    no_output find cache/work tmp -mindepth 1
}

@test "the compute profile has what the runfile's manifest gives for compute, unmodified" {
    build
    same "$(files_in out/*.tar.zst)" "$(LC_ALL=C sort <<END
etc/OpenCL/vendors/nvidia.icd
usr/bin/nvbuild-node
$(printf "usr/lib/nvbuild/%s\n" gpus index node.conf)
$(cd "$TOP/systemd-units" && find . ! -type d ! -name '*fabricmanager*' ! -name '*nvlsm*' ! -name '*imex*' ! -name '*gridd*' ! -name '*topologyd*' \
    -printf 'usr/lib/%P\n')
usr/bin/nvidia-modprobe
usr/bin/nvidia-persistenced
usr/bin/nvidia-smi
usr/lib/firmware/nvidia/$DRIVER/gsp_tu10x.bin
$(printf "$MODULES/%s.ko.xz\n" nvidia nvidia-modeset nvidia-peermem nvidia-uvm)
$(printf "$LIBRARIES/%s\n" lib{cuda,nvcuvid,nvidia-{allocator,cfg,encode,ml}}.so.{1,"$DRIVER"})
$LIBRARIES/libcuda.so
$LIBRARIES/libvdpau_nvidia.so
$LIBRARIES/vdpau/libvdpau_nvidia.so.$DRIVER
usr/share/licenses/nvidia-driver/LICENSE
$MANIFEST
$MANIFEST.p7s
usr/share/nvbuild/signing-cert.der
usr/share/nvidia/supported-gpus.json
END
    )"
    unpack out/*.tar.zst root
    tail -n +10 "$RUNFILE" | tar --zstd -xO "libcuda.so.$DRIVER" | cmp - "root/$LIBRARIES/libcuda.so"
    contains "$(tar --zstd -tvf out/*.tar.zst usr/bin/nvidia-modprobe)" "-rwsr-xr-x root/root"
}

@test "the full profile adds graphics and nvidia-drm, and not the distribution's loaders" {
    build --profile full
    contains "$(files_in out/*-full-*.tar.zst)" nvidia-drm.ko.xz libGLX_nvidia.so.0 nvidia-settings \
        usr/share/vulkan/icd.d/nvidia_icd.json libnvidia-egl-gbm.so.1$'\n' gbm/nvidia-drm_gbm.so
    lacks "$(files_in out/*.tar.zst)" libGL.so nvidia-installer nvidia-uninstall
}

@test "with both flavors, neither is where depmod looks" {
    build --modules both
    unpack out/*.tar.zst root
    [ ! -e root/usr/lib/modules ]
    same "$(modinfo -F license "root/usr/lib/nvbuild/modules/$KERNEL"/{open,proprietary}/nvidia.ko.xz)" \
        $'Dual MIT/GPL\nNVIDIA'
}

@test "several kernels give one artifact, each with the fixes that its own headers call for" {
    build --kernel 6.12.1
    same "$(manifest '[.kernels[] | [.release, .builds[0].fixes]]')" \
        "[[\"6.12.1+deb13-$ARCH\",[]],[\"$KERNEL\",[\"pci-resize-resource\"]]]"
    unpack out/*.tar.zst root
    same "$(modinfo -F vermagic root/usr/lib/modules/6.12.1+*/updates/nvidia/nvidia.ko.xz)" \
        "6.12.1+deb13-$ARCH SMP modversions "
}

@test "modules are stripped, then signed with the kernel's hash, then compressed with its method, or else xz" {
    local module
    build --kernel 6.12.2,6.12.3,"6.12.9+deb13-cloud-$ARCH"
    unpack out/*.tar.zst root
    cd root/usr/lib/modules
    same "$(printf '%s\n' */updates/nvidia/nvidia.ko* | sed -E 's|\+.*/| |' | LC_ALL=C sort | xargs)" \
        "6.12.10 nvidia.ko.xz 6.12.2 nvidia.ko.gz 6.12.3 nvidia.ko.xz 6.12.9 nvidia.ko.zst"
    contains "$(xz -lvv 6.12.10*/updates/nvidia/nvidia.ko.xz)" CRC32 dict=1MiB
    for module in */updates/nvidia/nvidia.ko*; do
        split_module "$module" part
        openssl_accepts part.ko part.p7s "$FIXTURES/test.crt"
        lacks "$(readelf -S part.ko)" .debug_info
        contains "$(openssl cms -cmsout -print -inform DER -in part.p7s)" \
            "algorithm: $([[ $module == *cloud* ]] && echo sha512 || echo sha256)"
    done
}

@test "runfiles in xz and gzip build, and none is ever executed" {
    local compressor
    for compressor in xz gzip; do
        "$TOP/tests/fixtures/make-runfile.sh" "$PWD/$compressor.run" 901.1 "$compressor"
        expect 0 nvbuild --kernel 6.12 --runfile "$compressor.run" -o "$compressor"
        expect 0 nvbuild verify "$compressor"/nvidia-901.1-*.tar.zst
    done
    no_output find . -name '*was-executed'
    starts_no_script --kernel 6.12 --driver "$DRIVER"
}

@test "a lock from a local runfile rebuilds with that file, and says so without it" {
    build_altered 0 'echo mine >LICENSE'
    said "is not the catalog's runfile"
    expect 6 nvbuild --lock out/*.lock.json --cache empty -o again
    said "Give that file again with --runfile"
    expect 0 nvbuild --lock out/*.lock.json --cache empty -o again --runfile altered.run
    diff -r out again
    same "$(nvbuild resolve --kernel 6.12 --runfile "$RUNFILE")" "$(resolve)"
}

@test "a runfile that does not fit is refused before the compile" {
    build_altered 3 'rm -r kernel-open'
    said "has no open modules"
    build_altered 6 'rm nvidia-smi'
    said "the runfile is incomplete" nvidia-smi
    build_altered 6 'ln -sf /etc/passwd LICENSE'
    said "LICENSE is not a regular file"
    build_altered 6 'echo "libx.so.1 0755 CUDA_LIB NATIVE ../../../etc" >>.manifest'
    said ".manifest:38: cannot understand"
    build_altered 6 'sed -i 2s/900/901/ .manifest'
    said "holds driver 901.10.01"
    never_said "compile "
    RUNFILE_ARCH=$([ "$MACHINE" = x86_64 ] && echo aarch64 || echo x86_64) build_altered 3 true
    said "or pass --arch"
    left_nothing
}

@test "manifest types that are new to us are kept or left out by rule, with a notice" {
    build_altered 0 'cp libGL.so.1.7.0 libnew.so.2; touch new.dat
        printf "%s\n" "libnew.so.2 0755 FUTURE_LIB NATIVE MODULE:x" "new.dat 0444 FUTURE_DATA" >>.manifest'
    said "FUTURE_LIB: kept" "FUTURE_DATA: left out"
    contains "$(files_in out/*.tar.zst)" "$LIBRARIES/libnew.so.2"
    lacks "$(files_in out/*.tar.zst)" new.dat
}

@test "one lock gives the same bytes for any user, path, clock, umask and -j, with no network" {
    serve
    expect 0 build -j 1
    cp out/*.lock.json a.lock
    mkdir -m 777 "elsewhere é"
    cp -r cache "elsewhere é/cache"
    chmod -R a+rwX "elsewhere é"
    cd "elsewhere é"
    umask 077
    as_user 61000
    expect 0 "${AS_USER[@]}" unshare --net --map-current-user env -u HOME TZ=Asia/Tokyo \
        faketime '2031-02-03 04:05:06' nvbuild-release --lock ../a.lock --offline --cache cache -j 7
    cmp out/SHA256SUMS ../out/SHA256SUMS
}

@test "builds share a folder, and a failed one leaves it alone" {
    build
    build --modules proprietary
    build --no-sign
    same "$(cd out && sha256sum --strict -c SHA256SUMS | grep -c OK)" 9
    cp -a out before
    build_altered 5 'echo "exit 1" >kernel-open/after.sh'
    diff -r before out
}

@test "--lock is only read, even where the build's own lock would go" {
    mkdir out
    { printf '\xef\xbb\xbf' && resolve | sed 's/$/\r/'; } >"out/$NAME.lock.json"
    cp "out/$NAME.lock.json" original
    expect 0 nvbuild --lock "out/$NAME.lock.json"
    cmp original "out/$NAME.lock.json"
    (cd out && sha256sum --strict -c SHA256SUMS)
}

@test "a build whose result fails verification writes nothing" {
    build_altered 6 'echo "int gone(void); int f(void) { return gone(); }" >>kernel-open/nvidia/main.c'
    said "it needs gone, which nothing exports" "nothing was written"
    left_nothing
}

@test "a full disk is a clear error and leaves no output" {
    needs_root
    mkdir out
    expect 1 unshare --mount sh -c "mount -t tmpfs -o size=4k none out &&
        nvbuild --kernel 6.12 --driver 900; status=\$?; ls -A out; exit \$status"
    said "No space left on device"
    same "$output" ""
}
