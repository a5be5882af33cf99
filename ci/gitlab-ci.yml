# GitLab: builds the targets that the project's registry lacks, in parallel jobs. Run it from a schedule.
# Copy it to .gitlab-ci.yml, and matrix.yaml and steps.sh to ci/.
#
# Variables:
#   SIGNING_CERT           the certificate, as a file
#   SIGNING_KEY            the key, as a protected file whose scope is the environment "signing"
#   NVBUILD_CACHE_SECRET   any random text of 32 characters, masked; without it, cached modules are compiled again
#   NVBUILD_SOURCE         the folder with nvbuild's source, such as a submodule; unset if this project is nvbuild
#   ALLOW_UNTESTED         optional; see steps.sh
stages: [builder, build, sign, test, push]

default:
  image: $CI_REGISTRY_IMAGE/nvbuild:$CI_COMMIT_SHORT_SHA

variables:
  LOGIN: $CI_REGISTRY_USER:$CI_REGISTRY_PASSWORD
  REPOSITORY: $CI_REGISTRY_IMAGE/nvidia-driver
  NVBUILD_CERT: $SIGNING_CERT # what another key signed is built again
  NVBUILD_SIGN: "true"
  NVBUILD_REFRESH: "true" # read NVIDIA's current releases and advisories

# Once for each commit.
builder:
  stage: builder
  image: quay.io/buildah/stable
  variables:
    GIT_SUBMODULE_STRATEGY: normal
    STORAGE_DRIVER: vfs
    BUILDAH_ISOLATION: chroot
    REGISTRY_AUTH_FILE: /tmp/auth.json
    IMAGE: $CI_REGISTRY_IMAGE/nvbuild:$CI_COMMIT_SHORT_SHA
  script:
    - echo "$CI_REGISTRY_PASSWORD" | buildah login --username "$CI_REGISTRY_USER" --password-stdin "$CI_REGISTRY"
    - if buildah pull --quiet "$IMAGE"; then exit 0; fi
    - buildah build -f "${NVBUILD_SOURCE:-.}/builder/Containerfile" -t "$IMAGE" "${NVBUILD_SOURCE:-.}"
    - buildah push "$IMAGE"

build:
  stage: build
  parallel: 4
  variables:
    NVBUILD_CACHE: .nvbuild-cache
  cache:
    key: nvbuild-$CI_NODE_INDEX
    paths: [.nvbuild-cache]
    when: always
  script:
    - ci/steps.sh login "$CI_REGISTRY"
    - shards=$(ci/steps.sh plan ci/matrix.yaml "$REPOSITORY" "$CI_NODE_INDEX/$CI_NODE_TOTAL")
    - mkdir -p digests
    - ci/steps.sh build ci/matrix.yaml $(echo "$shards" | jq -r '.[]') >"digests/$CI_NODE_INDEX"
    - nvbuild cache prune --older-than 30
  artifacts:
    when: always
    expire_in: 1 day
    paths: [out, digests]
    reports: {junit: out/*.xml}

# On a quiet night, every build job has handed on an empty list.
.unless-quiet:
  before_script:
    - built=$(cat digests/*)
    - if [ -z "$built" ]; then echo "Nothing was built."; exit 0; fi

# This job and `push` have the key. It goes ahead for what was built, even if another target failed.
sign:
  stage: sign
  extends: .unless-quiet
  when: always
  environment: signing
  script:
    - cat digests/* | NVBUILD_KEY=$SIGNING_KEY ci/steps.sh sign
  artifacts:
    paths: [signed, digests]

test:
  stage: test
  extends: .unless-quiet
  needs: [sign]
  script:
    - ci/steps.sh test
  artifacts:
    when: always
    reports: {junit: signed/*.xml}

push:
  stage: push
  extends: .unless-quiet
  needs: [sign, test]
  environment: signing
  script:
    - ci/steps.sh login "$CI_REGISTRY"
    - NVBUILD_KEY=$SIGNING_KEY NVBUILD_BUILDER_ID=$CI_PROJECT_URL ci/steps.sh push "$REPOSITORY"
