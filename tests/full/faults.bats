#!/usr/bin/env bats
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/../cli/common.bash"
# shellcheck source=tests/cli/setup_suite.bash
source "$BATS_TEST_DIRNAME/../cli/setup_suite.bash"

setup_file() { setup_suite; }

@test "kill -9, Ctrl-C and a full disk at 108 seeded points leave nothing, and the next run gives the same bytes" {
    check_faults "${FAULT_SEED:-2}" 108
}
