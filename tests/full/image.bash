# For the tests of node images.
# shellcheck source=tests/real.bash
source "$(dirname "${BASH_SOURCE[0]}")/../real.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    # Debian's archive has only this driver.
    sed "s/^  driver: .*/  driver: $DRIVER/" "$TOP/images/debian13.yaml" >debian13.yaml
}

release_of() { yaml <"$WORK/debian13.yaml" | jq -r ".[0].$1.version"; }

publish() { # PATH CHECKSUM_SUFFIX TAR_ARGUMENT...
    mkdir -p "${1%/*}"
    tar -czf "$1" "${@:3}"
    sha256sum "$1" >"$1$2"
}

# Lays out, as the releases that the shipped definition names: conda-forge's kubelet and kubeadm, Debian forky's
# containerd 2, a script for crictl, and busybox for the pause image.
use_kubernetes() {
    local folder program version
    needs_tool kubelet
    folder=kubernetes/v$(release_of kubernetes)/bin/linux/amd64
    mkdir -p "$folder"
    for program in kubelet kubeadm; do
        cp "$(type -P $program)" "$folder"
        sha256 "$folder/$program" >"$folder/$program.sha256"
    done
    version=$(release_of containerd)
    publish "containerd/v$version/containerd-$version-linux-amd64.tar.gz" .sha256sum -C "$TOP/build/tools" \
        --transform s/^containerd-forky/bin/ containerd-forky
    version=$(release_of crictl)
    printf '#!/bin/sh\necho stand-in\n' | install /dev/stdin crictl
    publish "cri-tools/v$version/crictl-v$version-linux-amd64.tar.gz" .sha256 crictl
    needs_tool docker-registry
    start_registry
    make_container_image pause pause:1 /bin/busybox timeout 86400 /busybox sleep 86400
    skopeo --insecure-policy copy -q --dest-tls-verify=false docker-archive:pause.tar \
        "docker://$REGISTRY/$(grep -o 'pause:.*' "$WORK/debian13.yaml")"
    NVBUILD_MIRROR+=" kubernetes=file://$PWD/kubernetes containerd=file://$PWD/containerd cri-tools=file://$PWD/cri-tools
        kubernetes-images=http://$REGISTRY"
}

stock_image() {
    needs_root
    [ -e "$WORK/stock.raw" ] || "$TOP/tests/fixtures/make-debian.sh" disk "$WORK/stock.raw"
}
