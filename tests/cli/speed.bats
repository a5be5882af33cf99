#!/usr/bin/env bats
# What is reused from the cache, and what must not be.
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"
