# shellcheck shell=sh
root=${DPKG_ROOT:-} signer=@SIGNER@
if [ -e "$root/usr/bin/nvidia-uninstall" ]; then
    echo "A driver from a runfile is installed. Remove it first: nvidia-uninstall" >&2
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
