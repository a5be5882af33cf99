# For a tag vVERSION: makes the release for both architectures, and publishes it with its provenance.
# The builder image goes to ghcr.io/OWNER/REPOSITORY:VERSION.
name: release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

jobs:
  make:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    container:
      # The oldest Debian that nvbuild supports, so that its package installs on each.
      image: debian:12
      # mmdebstrap mounts /proc and /dev.
      options: --privileged
    steps:
      - run: apt-get update && apt-get install -y ca-certificates git
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - run: |
          git config --global --add safe.directory "$PWD"
          test "$GITHUB_REF_NAME" = "v$(cut -s -d'"' -f2 src/base/release.h)"
          ./build.sh release
      - uses: actions/upload-artifact@v4
        with: {name: "${{ matrix.runner }}", path: build/release, if-no-files-found: error}

  publish:
    needs: make
    runs-on: ubuntu-24.04
    permissions: {attestations: write, contents: write, id-token: write, packages: write}
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: actions/download-artifact@v4
        with: {path: made}
      - run: |
          mkdir release
          mv made/*/nvbuild[-_]* release
          sort -k 2 made/*/SHA256SUMS >release/SHA256SUMS
          cd release && sha256sum --check SHA256SUMS
      - uses: actions/attest-build-provenance@v2
        with: {subject-checksums: release/SHA256SUMS}
      - id: image
        run: |
          name=ghcr.io/${GITHUB_REPOSITORY,,}
          echo "$GH_TOKEN" | docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin
          podman manifest create builder
          for image in release/*.oci.tar; do podman manifest add builder "oci-archive:$image"; done
          podman manifest push --all --digestfile digest builder "docker://$name:${GITHUB_REF_NAME#v}"
          printf '%s\n' "name=$name" "digest=$(cat digest)" >>"$GITHUB_OUTPUT"
      - uses: actions/attest-build-provenance@v2
        with:
          subject-name: ${{ steps.image.outputs.name }}
          subject-digest: ${{ steps.image.outputs.digest }}
          push-to-registry: true
      - run: |
          awk -v title="## ${GITHUB_REF_NAME#v}" '/^## / { within = index($0, title) == 1; next } within' CHANGELOG.md >notes.md
          gh release create "$GITHUB_REF_NAME" release/* --verify-tag --notes-file notes.md
