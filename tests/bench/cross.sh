#!/bin/bash
# The whole arm64 cross build against the x86_64 one, with the downloads present. The target is 1.3.
set -euo pipefail
nvbuild=$(realpath "$(dirname "$0")/../../build/nvbuild")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
declare -A seconds

for arch in x86_64 aarch64; do
    "$nvbuild" resolve --kernel 6.12 --kernel-flavor cloud --driver 550.163.01 --arch $arch --write-lock "$work/$arch.json"
    "$nvbuild" fetch --lock "$work/$arch.json"
    SECONDS=0
    "$nvbuild" --lock "$work/$arch.json" --offline --rebuild --no-sign -o "$work"
    seconds[$arch]=$SECONDS
done
awk -v native="${seconds[x86_64]}" -v cross="${seconds[aarch64]}" 'BEGIN {
    printf "arm64 cross build %d s, x86_64 build %d s: ratio %.2f, target 1.30\n", cross, native, cross / native
    exit cross > 1.3 * native }'
