# GitHub Actions: each night, builds the targets that are not delivered yet, one job chain for each.
# Copy it and github-target.yml to .github/workflows/, and matrix.yaml and steps.sh to ci/.
#
# Variables:
#   NVBUILD_IMAGE    the builder image of a release of nvbuild, by its digest
#   SIGNING_CERT     the certificate, as PEM
#   PACKAGES         for deb and rpm: their repository, as a remote of rclone such as "bucket:drivers"
#   PACKAGES_URL     where nodes reach that
#   ALLOW_UNTESTED   optional; see steps.sh
# Secrets:
#   SIGNING_KEY      the key, as PEM, in an environment named "signing"
#   CACHE_SECRET     any random text of 32 characters; without it, cached modules are compiled again
#   RCLONE_READER    with PACKAGES: an rclone.conf that may read that remote
#   RCLONE_WRITER    one that may write it, in the environment "signing"
#   GPG_KEY          the repository's secret key, armored and with no passphrase, in the same environment
#
# All but packages goes to ghcr.io/OWNER/REPOSITORY/driver.
name: drivers

on:
  schedule:
    - cron: "23 2 * * *"
  workflow_dispatch:

permissions:
  contents: read
  packages: write

# Two runs could push to one tag at once.
concurrency: drivers

jobs:
  plan:
    runs-on: ubuntu-24.04
    container:
      image: ${{ vars.NVBUILD_IMAGE }}
      credentials: {username: "${{ github.actor }}", password: "${{ github.token }}"}
    permissions: {contents: read, packages: read}
    outputs:
      shards: ${{ steps.plan.outputs.shards }}
      repository: ${{ steps.plan.outputs.repository }}
    steps:
      - uses: actions/checkout@v4
      - id: plan
        env:
          LOGIN: ${{ github.actor }}:${{ github.token }}
          PACKAGES: ${{ vars.PACKAGES }}
          READER: ${{ secrets.RCLONE_READER }}
          RCLONE_CONFIG: /dev/shm/rclone.conf
          CERT: ${{ vars.SIGNING_CERT }}
          NVBUILD_CERT: cert.pem # what another key signed is built again
          NVBUILD_SIGN: "true"
          NVBUILD_REFRESH: "true" # read NVIDIA's current releases and advisories
        run: |
          echo "$CERT" >"$NVBUILD_CERT"
          echo "$READER" >"$RCLONE_CONFIG"
          repository=ghcr.io/$(echo "$GITHUB_REPOSITORY" | tr '[:upper:]' '[:lower:]')/driver
          ci/steps.sh login ghcr.io
          shards=$(SUMMARY=$GITHUB_STEP_SUMMARY ci/steps.sh plan ci/matrix.yaml "$repository")
          printf '%s\n' "shards=$shards" "repository=$repository" >>"$GITHUB_OUTPUT"

  target:
    needs: plan
    if: needs.plan.outputs.shards != '[]'
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(needs.plan.outputs.shards) }}
    uses: ./.github/workflows/github-target.yml
    with:
      image: ${{ vars.NVBUILD_IMAGE }}
      repository: ${{ needs.plan.outputs.repository }}
      shard: ${{ matrix.shard }}
      name: target-${{ strategy.job-index }}
    secrets: inherit

  # One job for all targets, as the repository has one index. It goes ahead with those that have passed.
  publish:
    needs: [plan, target]
    if: ${{ !cancelled() && vars.PACKAGES && needs.target.result != 'skipped' }}
    runs-on: ubuntu-24.04
    container:
      image: ${{ vars.NVBUILD_IMAGE }}
      credentials: {username: "${{ github.actor }}", password: "${{ github.token }}"}
    environment: signing
    permissions: {contents: read, packages: read}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {pattern: "*-tested", path: signed}
      - env:
          PACKAGES: ${{ vars.PACKAGES }}
          NVBUILD_URL: ${{ vars.PACKAGES_URL }}
          NVBUILD_KEEP: "10"
          WRITER: ${{ secrets.RCLONE_WRITER }}
          RCLONE_CONFIG: /dev/shm/rclone.conf
          KEY: ${{ secrets.GPG_KEY }}
          GPG_KEY: /dev/shm/key.asc
          CERT: ${{ vars.SIGNING_CERT }}
          NVBUILD_CERT: cert.pem
        run: |
          echo "$WRITER" >"$RCLONE_CONFIG"
          echo "$KEY" >"$GPG_KEY"
          echo "$CERT" >"$NVBUILD_CERT"
          SUMMARY=$GITHUB_STEP_SUMMARY ci/steps.sh publish
