# GitHub Actions: each night, builds the targets that the registry lacks, one job chain for each.
# Copy it and github-target.yml to .github/workflows/, and matrix.yaml and steps.sh to ci/.
#
# Variables:
#   SIGNING_CERT     the certificate, as PEM
#   NVBUILD_SOURCE   the folder with nvbuild's source, such as a submodule; unset if this repository is nvbuild
#   ALLOW_UNTESTED   optional; see steps.sh
# Secrets:
#   SIGNING_KEY      the key, as PEM, in an environment named "signing"
#   CACHE_SECRET     any random text of 32 characters; without it, cached modules are compiled again
#
# The builder goes to ghcr.io/OWNER/REPOSITORY/nvbuild, and the drivers to ghcr.io/OWNER/REPOSITORY/driver.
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
  builder:
    runs-on: ubuntu-24.04
    outputs:
      image: ${{ steps.image.outputs.image }}
      repository: ${{ steps.image.outputs.repository }}
    steps:
      - uses: actions/checkout@v4
        with: {submodules: true}
      # The tag has the source's hash and the month, so that the base's security updates arrive.
      - id: image
        env:
          SOURCE: ${{ vars.NVBUILD_SOURCE || '.' }}
          TOKEN: ${{ github.token }}
          DOCKER_CONFIG: ${{ runner.temp }}/docker
        run: |
          home=ghcr.io/${GITHUB_REPOSITORY,,}
          image=$home/nvbuild:$(git -C "$SOURCE" rev-parse --short=12 HEAD:./)-$(date +%Y%m)
          echo "$TOKEN" | docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin
          if ! docker manifest inspect "$image" >/dev/null; then
            docker build -f "$SOURCE/builder/Containerfile" -t "$image" "$SOURCE"
            docker push "$image"
          fi
          printf '%s\n' "image=$image" "repository=$home/driver" >>"$GITHUB_OUTPUT"

  plan:
    needs: builder
    runs-on: ubuntu-24.04
    container:
      image: ${{ needs.builder.outputs.image }}
      credentials: {username: "${{ github.actor }}", password: "${{ github.token }}"}
    permissions: {contents: read, packages: read}
    outputs:
      shards: ${{ steps.plan.outputs.shards }}
    steps:
      - uses: actions/checkout@v4
      - id: plan
        env:
          LOGIN: ${{ github.actor }}:${{ github.token }}
          REPOSITORY: ${{ needs.builder.outputs.repository }}
          CERT: ${{ vars.SIGNING_CERT }}
          NVBUILD_CERT: cert.pem # what another key signed is built again
          NVBUILD_SIGN: "true"
          NVBUILD_REFRESH: "true" # read NVIDIA's current releases and advisories
        run: |
          echo "$CERT" >"$NVBUILD_CERT"
          ci/steps.sh login ghcr.io
          shards=$(ci/steps.sh plan ci/matrix.yaml "$REPOSITORY")
          echo "shards=$shards" >>"$GITHUB_OUTPUT"

  target:
    needs: [builder, plan]
    if: needs.plan.outputs.shards != '[]'
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(needs.plan.outputs.shards) }}
    uses: ./.github/workflows/github-target.yml
    with:
      image: ${{ needs.builder.outputs.image }}
      repository: ${{ needs.builder.outputs.repository }}
      shard: ${{ matrix.shard }}
      name: target-${{ strategy.job-index }}
    secrets: inherit
