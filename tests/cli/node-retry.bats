#!/usr/bin/env bats
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

# A command that exits with each of these statuses in turn.
statuses() {
    printf '%s\n' "$@" >statuses
    # shellcheck disable=SC2016 # the command's shell expands it
    COMMAND=(sh -c 'echo >>attempts; exit "$(sed -n "$(wc -l <attempts)p" statuses)"')
    rm -f attempts
}

attempts() { wc -l <attempts; }

@test "retry goes on until success, with doubling, jittered, capped waits" {
    statuses 1 1 1 1 0
    expect 0 nvbuild-node retry --delay 0.2 --max-delay=0.8 -- "${COMMAND[@]}"
    same "$(attempts)" 5
    awk '{ limit = NR < 3 ? 0.2 * NR : 0.8; wait = $(NF - 1); jittered += wait != limit
        if (wait < limit / 2 || wait > limit) exit 1 } END { if (NR != 4 || !jittered) exit 1 }' <<<"$stderr"
}

@test "retry is bounded, and returns the last status" {
    statuses 1 4 9 0
    expect 9 nvbuild-node retry --attempts 3 --delay 0 -- "${COMMAND[@]}"
    statuses 4 0
    expect 4 nvbuild-node retry --deadline 10 --delay 30 -- "${COMMAND[@]}"
    expect 143 nvbuild-node retry --deadline 0.2 -- sleep 60
    said "the deadline has passed"
}

@test "retry does not retry what waiting cannot cure" {
    statuses 3 0
    expect 3 nvbuild-node retry -- "${COMMAND[@]}"
    statuses 3 7 0
    expect 7 nvbuild-node retry --permanent 7 --delay 0 -- "${COMMAND[@]}"
    run -127 nvbuild-node retry -- ./absent
    same "${#lines[@]}" 1
    expect 2 nvbuild-node retry --attempts many -- true
}

@test "retry forwards signals, and stops after one that asks it to" {
    local pid status=0
    nvbuild-node retry -- sh -c 'trap "touch poked" USR1; trap "exit 42" TERM; echo >>attempts
        while :; do sleep 0.05; done' 3>&- &
    pid=$!
    eventually test -e attempts
    kill -USR1 "$pid"
    eventually test -e poked
    kill -TERM "$pid"
    wait "$pid" || status=$?
    same "$status $(attempts)" "42 1"
}
