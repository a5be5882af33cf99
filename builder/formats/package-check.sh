# shellcheck shell=sh
root=${DPKG_ROOT:-} signer=@SIGNER@
loaded=
[ ! -e "$root/sys/module/nvidia/version" ] || read -r loaded <"$root/sys/module/nvidia/version"
if [ -e "$root/usr/bin/nvidia-uninstall" ] && [ "${loaded:-@VERSION@}" != @VERSION@ ]; then
    echo "Driver $loaded from NVIDIA's installer is loaded, and no new job could use it once its libraries are gone." >&2
    echo "Take over with packages of $loaded, and update after that. Or drain the node, and run nvidia-uninstall." >&2
    exit 1
elif [ -e "$root/usr/lib/nvbuild/drivers/signer" ] && [ -e "$root/usr/bin/nvbuild-node" ]; then
    "$root/usr/bin/nvbuild-node" check-signer $signer --root "${root:-/}" || exit
elif [ -e "$root/usr/share/nvbuild/signing-cert.der" ]; then
    found=$(sha256sum <"$root/usr/share/nvbuild/signing-cert.der")
    if [ "${found%% *}" != $signer ]; then
        echo "This node's driver is signed by ${found%% *}, and this package by $signer." >&2
        echo "Install packages with the node's key first, and change keys after that." >&2
        exit 1
    fi
fi
