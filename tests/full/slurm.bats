#!/usr/bin/env bats
# Debian 13's slurmd under systemd, with a small driver.
# shellcheck source=tests/real.bash
source "$BATS_TEST_DIRNAME/../real.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
}

@test "in a VM, slurmd waits for a slow driver, and for one that comes late" {
    make_small_driver
    mkdir recipes
    sed '/^guest:/ { n; s/\[/&slurmd, /; }' "$TOP/recipes/os/debian.yaml" >recipes/debian.yaml
    cp "$TOP/tests/fixtures/vm-slurm.sh" .
    expect 0 "${AS_USER[@]}" nvbuild --kernel 6.12 --kernel-flavor cloud --runfile "$SMALL" --recipes recipes
    boot 0 out/*.tar.zst --script vm-slurm.sh
    jq -r '.checks[] | select(.name | startswith("slurmd")) | "#   \(.result) \(.name): \(.detail)"' <<<"$output" >&3
    passed "slurmd waits" "slurmd is held"
}
