#!/usr/bin/env bats
# At every point of every change, a node has one whole driver or none, and boots.
# shellcheck source=tests/cli/updates.bash
source "$BATS_TEST_DIRNAME/../cli/updates.bash"
# shellcheck source=tests/cli/fixtures.bash
source "$BATS_TEST_DIRNAME/../cli/fixtures.bash"

setup_file() {
    make_fixtures
    enter "$BATS_FILE_TMPDIR"
    make_driver 900.1
    make_driver 901.1
}

needs_loop_device() { losetup --find >/dev/null || skip "needs a loop device"; }

@test "kill: the command is killed" { check_interruptions kill 1; }
@test "full: the disk has no more room" { check_interruptions full 1; }
@test "xfs: the power fails" { needs_loop_device && check_interruptions xfs 1; }
@test "ext4: the power fails" { needs_loop_device && check_interruptions ext4 1; }
