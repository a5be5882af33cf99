#!/usr/bin/env bats
# A node image from another tool's image.
# shellcheck source=tests/full/image.bash
source "$BATS_TEST_DIRNAME/image.bash"

@test "an image from mmdebstrap takes the driver as a base, and boots" {
    local before
    stock_image
    qemu-img convert -O qcow2 "$WORK/stock.raw" stock.qcow2
    before=$(sha256 stock.qcow2)
    printf '%s\n' "format: nvbuild-image" "version: 1" "base: stock.qcow2" "build: {driver: $DRIVER}" "formats: [qcow2]" >node.yaml
    expect 0 "${AS_USER[@]}" nvbuild image node.yaml
    same "$(sha256 stock.qcow2)" "$before"
    boot 0 out/node-*.qcow2
    passed "bind every GPU" "All that precedes kubelet" "kernel is held" "Nothing is installed"
}
