# nvbuild's own long checks: each part of the full tests, deep analysis, coverage, fuzzing, benchmarks.
# Each night runs a seventh of them. A run that is started by hand, as before a release, runs all.
name: nightly

on:
  schedule:
    - cron: "43 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  plan:
    runs-on: ubuntu-24.04
    outputs:
      checks: ${{ steps.list.outputs.checks }}
    steps:
      - uses: actions/checkout@v4
      - id: list
        run: |
          checks=$(make -s list-long-checks | jq -Rc --argjson day "$(date +%w)" '[splits(" ")] | to_entries |
            map(select(env.GITHUB_EVENT_NAME != "schedule" or .key % 7 == $day).value)')
          echo "checks=$checks" >>"$GITHUB_OUTPUT"

  check:
    needs: plan
    strategy:
      fail-fast: false
      matrix:
        check: ${{ fromJSON(needs.plan.outputs.checks) }}
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    container:
      image: debian:12
      # The tests make namespaces, mounts and loop devices.
      options: --privileged --volume /dev:/dev
    steps:
      - run: apt-get update && apt-get install -y ca-certificates curl git
      # The tests and the benchmarks compile earlier releases.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - env:
          CHECK: ${{ matrix.check }}
        run: |
          git config --global --add safe.directory "$PWD"
          ./build.sh "$CHECK"
