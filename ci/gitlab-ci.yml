# GitLab: builds the targets that are not delivered yet, in parallel jobs. Run it from a schedule.
# Copy it to .gitlab-ci.yml, and matrix.yaml and steps.sh to ci/.
#
# Variables:
#   SIGNING_CERT           the certificate, as a file
#   SIGNING_KEY            the key, as a protected file whose scope is the environment "signing"
#   NVBUILD_CACHE_SECRET   any random text of 32 characters, masked; without it, cached modules are compiled again
#   NVBUILD_IMAGE          the builder image of a release of nvbuild, by its digest
#   PACKAGES               for deb and rpm: their repository, as a remote of rclone such as "bucket:drivers"
#   NVBUILD_URL            where nodes reach that
#   RCLONE_CONFIG          an rclone.conf that may read it, as a file; and in the environment "signing", one that may write it
#   GPG_KEY                the repository's secret key, with no passphrase, as a file in that environment
#   ALLOW_UNTESTED         optional; see steps.sh
stages: [build, sign, test, push, publish]

default:
  image: $NVBUILD_IMAGE

variables:
  LOGIN: $CI_REGISTRY_USER:$CI_REGISTRY_PASSWORD
  REPOSITORY: $CI_REGISTRY_IMAGE/nvidia-driver
  NVBUILD_CERT: $SIGNING_CERT # what another key signed is built again
  NVBUILD_SIGN: "true"
  NVBUILD_REFRESH: "true" # read NVIDIA's current releases and advisories

build:
  stage: build
  parallel: 4
  variables:
    NVBUILD_CACHE: .nvbuild-cache
    SUMMARY: summary-build-$CI_NODE_INDEX.md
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
    paths: [out, digests, summary-*.md]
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
    - SUMMARY=summary-test.md ci/steps.sh test
  artifacts:
    when: always
    paths: [summary-test.md]
    reports: {junit: signed/*.xml}

push:
  stage: push
  extends: .unless-quiet
  needs: [sign, test]
  environment: signing
  script:
    - ci/steps.sh login "$CI_REGISTRY"
    - NVBUILD_KEY=$SIGNING_KEY NVBUILD_BUILDER_ID=$CI_PROJECT_URL ci/steps.sh push "$REPOSITORY"

publish:
  stage: publish
  extends: .unless-quiet
  needs: [sign, test]
  rules: [{if: $PACKAGES}]
  environment: signing
  resource_group: packages # the repository has one index
  script:
    - NVBUILD_KEEP=10 ci/steps.sh publish
