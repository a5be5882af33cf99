#!/busybox sh
# shellcheck shell=dash
# The initramfs of `nvbuild test`: puts the stand-in GPUs in place, and makes the root writable.
set -e
/busybox mkdir -p /dev /lower /memory /root
/busybox mount -t devtmpfs none /dev
for module in /module-*.ko; do
    [ ! -e "$module" ] || /busybox insmod "$module"
done
# The kernel hands its unknown parameters over as variables.
/busybox insmod /stand-in.ko "chip=${chip:?}"
for _ in $(/busybox seq 100); do
    [ -b /dev/vda ] || /busybox sleep 0.1
done
/busybox mount -t squashfs -o ro /dev/vda /lower
/busybox mount -t tmpfs -o mode=755 none /memory
/busybox mkdir /memory/upper /memory/work
/busybox mount -t overlay -o lowerdir=/lower,upperdir=/memory/upper,workdir=/memory/work none /root
exec /busybox switch_root /root /lib/systemd/systemd
