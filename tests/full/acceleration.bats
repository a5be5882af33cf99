#!/usr/bin/env bats
# The accelerated build against NVIDIA's own. The modules must be the same, byte for byte.
# shellcheck source=tests/full/acceleration.bash
source "$BATS_TEST_DIRNAME/acceleration.bash"

both_flavors() { # KERNEL DRIVER
    compare 8 --kernel "$1" --driver "$2" --modules both
    [ "$(grep -c '^nvbuild-cc: precompiled' fast.log)" -gt 200 ]
}

@test "550 on Debian 12: both flavors have the stock build's bytes" {
    both_flavors 6.1 "$DRIVER"
}

@test "550 on Debian 13: both flavors have the stock build's bytes" {
    both_flavors 6.12 "$DRIVER"
}

@test "535 on Debian 12: both flavors have the stock build's bytes" {
    both_flavors 6.1 535.274.02
}

@test "535 on Debian 13: both flavors have the stock build's bytes" {
    both_flavors 6.12 535.274.02
}
