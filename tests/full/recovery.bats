#!/usr/bin/env bats
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/../cli/common.bash"
# shellcheck source=tests/cli/fixtures.bash
source "$BATS_TEST_DIRNAME/../cli/fixtures.bash"

setup_file() { make_fixtures; }

@test "kill -9, Ctrl-C and a full disk at 108 seeded points leave nothing, and the next run gives the same bytes" {
    check_faults "${FAULT_SEED:-2}" 108
}

@test "of 1,000 seeded changes to headers and metadata, each is refused or unpacks to the same tree" {
    check_mutations "${FAULT_SEED:-2}" 1000
}
