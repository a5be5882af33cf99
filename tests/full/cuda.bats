#!/usr/bin/env bats
# Debian's own CUDA packages beside ours, by the real apt.
# shellcheck source=tests/real.bash
source "$BATS_TEST_DIRNAME/../real.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
}

@test "apt installs nvidia-cuda-toolkit and python3-pynvml beside our packages, and replaces nothing" {
    local mirror release
    needs_root
    # shellcheck disable=SC2016 # apt expands it
    mirror=$(apt-get indextargets --format '$(REPO_URI)' "Label: Debian" | sed -n 1p)
    mmdebstrap --quiet --variant=apt --aptopt="$(apt-config dump Acquire::Check-Valid-Until Acquire::Check-Date)" --dpkgopt=force-unsafe-io \
        --skip=cleanup/apt --include=linux-image-cloud-amd64 trixie root "deb $mirror trixie main contrib non-free"
    release=$(ls root/usr/lib/modules)
    expect 0 "${AS_USER[@]}" nvbuild --os debian:13 --kernel "$release" --driver "$DRIVER" --format deb
    cp out/*-{driver_,agent_,modules-}*.deb root/tmp
    inside() { bwrap --bind root / --dev /dev --proc /proc --unshare-pid --unsetenv TMPDIR --setenv DEBIAN_FRONTEND noninteractive "$@"; }
    inside sh -c 'apt-get -qq -o APT::Sandbox::User=root install /tmp/*.deb' >/dev/null
    # Recommendations would bring a driver most readily, and gigabytes of profilers too. So they are only planned.
    expect 0 inside apt-get -s install nvidia-cuda-toolkit python3-pynvml
    lacks "$output" Remv "Inst libcuda1" -ml1 -alternative dkms
    inside apt-get -qq -o APT::Sandbox::User=root install --no-install-recommends nvidia-cuda-toolkit python3-pynvml >/dev/null
    expect 0 nvbuild verify --root root
    echo "# $output" >&3
    expect 0 inside python3 -c 'import ctypes, pynvml; ctypes.CDLL("libnvidia-ml.so.1"); print(open("/proc/self/maps").read())'
    printed "/usr/lib/x86_64-linux-gnu/libnvidia-ml.so.$DRIVER"
    expect 0 inside nvcc --version
}
