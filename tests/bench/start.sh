#!/bin/bash
# The agent's start, and a node's whole way to kubelet, against bare insmod.
# ARTIFACT may name an open-modules tarball to use; else the real driver is built.
set -euo pipefail
top=$(realpath "$(dirname "$0")/../..")
nvbuild=$top/build/nvbuild

if [ -z "${ARTIFACT:-}" ]; then
    ARTIFACT=$("$nvbuild" --kernel 6.12 --driver 550.163.01 -o "$top/build/bench" --json | jq -r '.artifacts[0].path')
fi
status=0
"$nvbuild" test "$ARTIFACT" --script "$top/tests/bench/start-in-vm.sh" || status=$?
"$nvbuild" test "$ARTIFACT" --gpus 8 --script "$top/tests/bench/kubelet-in-vm.sh" || status=$?
exit $status
