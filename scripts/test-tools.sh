#!/bin/sh
# Puts the judges that apt cannot install into build/tools. A test whose judge is missing is skipped.
# Usage: test-tools.sh [MORE CONDA-FORGE PACKAGES...]    With any, it also gets the other judges of the full tests.
set -eu
tools=$(realpath -m "$(dirname "$0")/../build/tools")
mkdir -p "$tools"

from_conda_forge() {
    for package; do
        shift
        [ -d "$tools/$package" ] || set -- "$@" "$package"
    done
    [ $# -gt 0 ] || return 0
    if ! command -v micromamba >/dev/null; then
        echo "test-tools.sh: without micromamba, the tests that need these are skipped:" "$@" >&2
        return
    fi
    for package; do
        micromamba create -q -y -p "$tools/$package" -c conda-forge "$package" >&2
    done
}

from_conda_forge actionlint cosign syft talosctl trivy "$@"

# Not installed: one would start a service, and Debian 12 has the other only in backports.
if [ ! -d "$tools/debian" ] && "$(dirname "$0")/debian-unpack.sh" "$tools/unpacked" host docker-registry pkcs11-provider; then
    mv "$tools/unpacked/usr" "$tools/debian"
fi
rm -rf "$tools/unpacked"

# Not installed either, as it would upgrade this host.
if [ ! -d "$tools/unattended" ] && "$(dirname "$0")/debian-unpack.sh" "$tools/unpacked" host unattended-upgrades; then
    install -D -t "$tools/unattended/bin" "$tools/unpacked/usr/bin/unattended-upgrade"
fi
rm -rf "$tools/unpacked"

# Nor these, which would start services.
if [ ! -d "$tools/prometheus" ] && "$(dirname "$0")/debian-unpack.sh" "$tools/unpacked" bookworm prometheus/bookworm prometheus-node-exporter/bookworm; then
    install -D -t "$tools/prometheus/bin" "$tools/unpacked/usr/bin/promtool" "$tools/unpacked/usr/bin/prometheus-node-exporter"
fi
rm -rf "$tools/unpacked"

# The next Debian has none.
if [ ! -d "$tools/rclone" ] && "$(dirname "$0")/debian-unpack.sh" "$tools/unpacked" bookworm rclone/bookworm; then
    install -D -t "$tools/rclone/bin" "$tools/unpacked/usr/bin/rclone"
fi
rm -rf "$tools/unpacked"

# containerd 1.7 and 2, for their reading of a configuration. Neither is started.
for release in trixie forky; do
    if [ ! -d "$tools/containerd-$release" ] && "$(dirname "$0")/debian-unpack.sh" "$tools/unpacked" $release containerd/$release; then
        mv "$tools/unpacked/usr/bin" "$tools/containerd-$release"
    fi
    rm -rf "$tools/unpacked"
done

# NVIDIA's own nvidia-smi of 535, 550 and 555, which the tests run on the stand-in NVML.
for release in bookworm trixie experimental; do
    if [ ! -d "$tools/smi-$release" ] && "$(dirname "$0")/debian-unpack.sh" "$tools/unpacked" $release nvidia-smi/$release; then
        install -D -t "$tools/smi-$release" "$tools/unpacked/usr/lib/nvidia/current/nvidia-smi"
    fi
    rm -rf "$tools/unpacked"
done

# Debian 13's, which is the DKMS 3.2 whose reading of dkms.conf nvbuild follows. It is one script.
if [ ! -d "$tools/dkms" ] && "$(dirname "$0")/debian-unpack.sh" "$tools/unpacked" trixie dkms/trixie; then
    install -D -t "$tools/dkms/bin" "$tools/unpacked/usr/sbin/dkms"
fi
rm -rf "$tools/unpacked"

# Debian 13's rpm checks keys with Sequoia, which is stricter than Debian 12's. The next has rpm 6.
for release in trixie forky; do
    if [ ! -d "$tools/rpm-$release" ] && "$(dirname "$0")/debian-unpack.sh" --closure "$tools/unpacked" $release rpm gpg gpg-agent; then
        mv "$tools/unpacked" "$tools/rpm-$release"
    fi
    rm -rf "$tools/unpacked"
done

# Slurm runs in a root of its own. Its plug-in for NVML would bring NVIDIA's driver along.
if [ $# -gt 0 ] && [ ! -d "$tools/slurm" ] &&
    "$(dirname "$0")/debian-unpack.sh" --closure "$tools/unpacked" bookworm slurmctld slurmd coreutils dash hostname sed &&
    "$(dirname "$0")/debian-unpack.sh" "$tools/unpacked" bookworm slurm-wlm-nvml-plugin/bookworm; then
    mv "$tools/unpacked" "$tools/slurm"
fi
rm -rf "$tools/unpacked"

# Debian 12 has no systemd-sysupdate, so Debian 13's runs in a root of its own.
if [ ! -d "$tools/sysupdate" ] && "$(dirname "$0")/debian-unpack.sh" --closure "$tools/unpacked" trixie systemd-container gpg; then
    mv "$tools/unpacked" "$tools/sysupdate"
fi
rm -rf "$tools/unpacked"
