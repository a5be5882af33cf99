# GitHub Actions: builds, signs, tests and pushes one shard, for github-matrix.yml.
name: one target

on:
  workflow_call:
    inputs:
      image: {type: string, required: true}
      repository: {type: string, required: true}
      shard: {type: string, required: true}
      name: {type: string, required: true}

jobs:
  build:
    runs-on: ubuntu-24.04
    container:
      image: ${{ inputs.image }}
      credentials: {username: "${{ github.actor }}", password: "${{ github.token }}"}
    permissions: {contents: read, packages: read}
    outputs:
      digests: ${{ steps.build.outputs.digests }}
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      # A cache cannot be replaced, so each run saves its own and starts from the newest.
      - uses: actions/cache@v4
        with:
          path: .nvbuild-cache
          key: build-${{ inputs.shard }}-${{ github.run_id }}
          restore-keys: |
            build-${{ inputs.shard }}-
            build-
      - id: build
        env:
          SHARD: ${{ inputs.shard }}
          NVBUILD_CACHE: .nvbuild-cache
          NVBUILD_CACHE_SECRET: ${{ secrets.CACHE_SECRET }}
          NVBUILD_REFRESH: "true" # as in the plan
        run: |
          SUMMARY=$GITHUB_STEP_SUMMARY ci/steps.sh build ci/matrix.yaml "$SHARD" >digests
          { echo "digests<<END" && cat digests && echo END; } >>"$GITHUB_OUTPUT"
          nvbuild cache prune --older-than 30
      - uses: actions/upload-artifact@v4
        with: {name: "${{ inputs.name }}-unsigned", path: out, retention-days: 1, if-no-files-found: error}

  # This job and `push` have the key. Neither compiles, and this signs only what has the build's digest.
  sign:
    needs: build
    runs-on: ubuntu-24.04
    container:
      image: ${{ inputs.image }}
      credentials: {username: "${{ github.actor }}", password: "${{ github.token }}"}
    environment: signing
    permissions: {contents: read, packages: read}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {name: "${{ inputs.name }}-unsigned", path: out}
      - env:
          DIGESTS: ${{ needs.build.outputs.digests }}
          KEY: ${{ secrets.SIGNING_KEY }}
          CERT: ${{ vars.SIGNING_CERT }}
          NVBUILD_KEY: /dev/shm/key.pem
        run: |
          printf '%s\n' "$KEY" "$CERT" >"$NVBUILD_KEY"
          echo "$DIGESTS" | ci/steps.sh sign
      - uses: actions/upload-artifact@v4
        with: {name: "${{ inputs.name }}", path: signed, if-no-files-found: error}

  test:
    needs: sign
    runs-on: ubuntu-24.04
    container:
      image: ${{ inputs.image }}
      credentials: {username: "${{ github.actor }}", password: "${{ github.token }}"}
    permissions: {contents: read, packages: read}
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: actions/download-artifact@v4
        with: {name: "${{ inputs.name }}", path: signed}
      - env:
          CERT: ${{ vars.SIGNING_CERT }}
          NVBUILD_CERT: cert.pem
          ALLOW_UNTESTED: ${{ vars.ALLOW_UNTESTED }}
        run: |
          echo "$CERT" >"$NVBUILD_CERT"
          SUMMARY=$GITHUB_STEP_SUMMARY ci/steps.sh test
      - if: vars.PACKAGES
        uses: actions/upload-artifact@v4
        with: {name: "${{ inputs.name }}-tested", path: signed, retention-days: 1, if-no-files-found: error}

  push:
    needs: test
    runs-on: ubuntu-24.04
    container:
      image: ${{ inputs.image }}
      credentials: {username: "${{ github.actor }}", password: "${{ github.token }}"}
    environment: signing
    permissions: {contents: read, packages: write}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {name: "${{ inputs.name }}", path: signed}
      - env:
          LOGIN: ${{ github.actor }}:${{ github.token }}
          REPOSITORY: ${{ inputs.repository }}
          PACKAGES: ${{ vars.PACKAGES }}
          KEY: ${{ secrets.SIGNING_KEY }}
          CERT: ${{ vars.SIGNING_CERT }}
          NVBUILD_KEY: /dev/shm/key.pem
          NVBUILD_SIGN: "true"
          NVBUILD_BUILDER_ID: ${{ github.server_url }}/${{ github.workflow_ref }}
        run: |
          printf '%s\n' "$KEY" "$CERT" >"$NVBUILD_KEY"
          ci/steps.sh login ghcr.io
          ci/steps.sh push "$REPOSITORY"
