#!/usr/bin/env bats
# ci/steps.sh and the templates that call it.
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

STEPS=$TOP/ci/steps.sh

setup() {
    enter "$BATS_TEST_TMPDIR"
    unset NVBUILD_REBUILD REGISTRY_AUTH_FILE DOCKER_CONFIG
    needs_tool docker-registry
    export NVBUILD_PLAIN_HTTP=true NVBUILD_RECIPES=$PWD/recipes
    # This mirror's kernels are stand-ins that cannot boot. tests/full/pipelines.bats boots a real one.
    cp -r "$FIXTURES/recipes" .
    sed -i '/^guest:/,/^$/d' recipes/debian.yaml
    printf '%s\n' "format: nvbuild-matrix" "version: 1" "kernels: [{series: 6.12, last: 2}]" "drivers: [900]" \
        "build: {format: [tar, operator]}" >fleet.yaml
}

# Each job in a fresh checkout, with only what the templates give it. Sets $shards; the messages go to ./night.log.
night() { # KEY
    export NVBUILD_CERT=$FIXTURES/$1.crt NVBUILD_SIGN=true
    unset NVBUILD_KEY
    rm -rf out signed
    shards=$("$STEPS" plan fleet.yaml "$REGISTRY/fleet" 2>night.log | jq -r 'join(" ")')
    [ -n "$shards" ] || return 0
    # shellcheck disable=SC2086 # one word for each
    {
        "$STEPS" build fleet.yaml $shards >digests &&
            NVBUILD_KEY=$FIXTURES/$1.key "$STEPS" sign <digests &&
            ALLOW_UNTESTED='*' "$STEPS" test &&
            NVBUILD_KEY=$FIXTURES/$1.key "$STEPS" push "$REGISTRY/fleet"
    } >>night.log 2>&1 || { cat night.log && false; }
}

in_log() { grep -c -- "$1" night.log || true; }
tags() { grep -r "" store/docker/registry/v2/repositories/fleet/_manifests/tags/*/current/link | sed 's|.*/tags/||; s|/current/link:| |' | grep -Ev '^(sha256-|[a-z]+-[0-9.]+-[0-9a-f]{12} )'; }

publish_security() { # DATE [PACKAGES]
    (cd www/debian-security && apt-ftparchive packages pool/trixie-security | sed "${2:-}" | xz -1 >"dists/trixie-security/main/binary-$ARCH/Packages.xz")
    faketime "$1" "$TOP/tests/fixtures/sign-suite.sh" "$FIXTURES/gnupg" archive www/debian-security/dists/trixie-security trixie-security
}

# bats test_tags=full
@test "four nights: the first builds all, a new date nothing, a new kernel its own target, and a new key compiles nothing" {
    local before reference
    start_registry
    serve
    cp -rL --remove-destination "$FIXTURES/www/debian-security" www
    publish_security now "/^Package: linux-.*6\.12\.10/,/^$/d; /^Package: linux-image-$ARCH/,/^$/d"
    sed -i 's/last: 2/last: 3/; s/^drivers/exclude: [{kernel: 6.12.4}, {kernel: 6.12.2}, {kernel: 6.12.1}]\n&/' fleet.yaml
    night test
    same "$shards" "1/1:6.12.3+deb13-$ARCH 1/1:6.12.9+deb13-$ARCH"
    same "$(in_log '^compile .* open modules for') $(tags | wc -l)" "2 6"
    before=$(tags)
    nvbuild resolve --kernel 6.12.9 --driver 900 >first.lock

    publish_security "+3 days" "/^Package: linux-.*6\.12\.10/,/^$/d; /^Package: linux-image-$ARCH/,/^$/d"
    run ! cmp -s first.lock <(nvbuild resolve --kernel 6.12.9 --driver 900 2>/dev/null)
    night test
    same "$shards" ""
    same "$(tags)" "$before"

    publish_security "+4 days"
    night test
    same "$shards" "1/1:$KERNEL"
    same "$(in_log 'new kernel for this driver') $(in_log '^compile .* open modules for') $(tags | wc -l)" "1 1 9"
    same "$(tags | grep -v 6.12.10)" "$before"
    before=$(tags)

    run ! night other
    same "$(tags)" "$before"
    CHANGE_KEYS=true night other
    same "$(in_log 'planned: .*: new key$') $(in_log '^compile .* open modules for') $(in_log '; replaced sha256:')" "3 0 9"
    no_output comm -12 <(tags) <(echo "$before")
    for reference in $(tags | cut -d' ' -f1); do
        expect 0 nvbuild pull "$REGISTRY/fleet:$reference" --require-evidence -o pulled
    done
    night other
    same "$shards" ""
}

@test "the test step fails when no VM booted, and skips only what the user allowed and nvbuild can never boot" {
    build -o signed
    expect 3 "$STEPS" test
    said "no guest" "no VM booted" ALLOW_UNTESTED
    NVBUILD_ALLOW_SKIP=true ALLOW_UNTESTED="*.deb *.raw" expect 3 "$STEPS" test
    ALLOW_UNTESTED="*.deb *.tar.zst" expect 0 "$STEPS" test
    same "$(grep -c '<skipped' signed/*.xml)" 1
    # A guest that the mirror cannot supply today.
    NVBUILD_RECIPES=$FIXTURES/recipes ALLOW_UNTESTED='*' expect 3 "$STEPS" test
    # A guest whose kernel the mirror has lost.
    jq '.guest = .kernels[0].buildroot' signed/*.lock.json >guest.json
    nvbuild --lock guest.json -o signed
    rm signed/*.xml
    serve
    rm www/debian-security/pool/*/linux-image-6*
    ALLOW_UNTESTED='*' expect 3 "$STEPS" test
    said "no mirror has linux-image-"
    flip_byte signed/*.tar.zst 5000
    ALLOW_UNTESTED='*' expect 6 "$STEPS" test
}

@test "a step with nothing to do fails, what an earlier run left is not taken for done, and Docker's login stays" {
    start_registry
    expect 1 "$STEPS" sign </dev/null
    expect 1 "$STEPS" test
    expect 1 "$STEPS" push "$REGISTRY/fleet"
    said "signed/ has no artifact"
    expect 2 "$STEPS" push
    expect 6 "$STEPS" plan missing.yaml "$REGISTRY/fleet"
    expect 1 "$STEPS" login "$REGISTRY"
    mkdir -p home/.docker
    echo '{"auths": {"mine": {}}}' | tee own >home/.docker/config.json
    LOGIN=ci:secret expect 0 "$STEPS" login "$REGISTRY"
    LOGIN=a:b expect 0 "$STEPS" login second
    cmp own home/.docker/config.json
    same "$(jq -r '.auths[].auth | @base64d' home/.local/state/nvbuild/logins.json | xargs)" "ci:secret a:b"
    same "$(stat -c %a home/.local/state/nvbuild/logins.json)" 600
    for _ in 1 2; do
        expect 0 "$STEPS" build fleet.yaml "1/1:$KERNEL"
        same "${#lines[@]}" 2
    done
}

@test "actionlint accepts the workflows, and each job that pulls the builder may" {
    needs_tool actionlint
    mkdir -p .git .github/workflows
    cp "$TOP"/ci/github-*.yml .github/workflows
    expect 0 actionlint .github/workflows/github-{matrix,target}.yml
    for file in .github/workflows/*; do
        same "$(yaml <"$file" | jq '[.[0].jobs[] | select(.container) | .container.credentials.password and .permissions.packages] | all')" true
    done
    # The action's inputs are checked where a workflow uses it.
    install -D -m 644 -t action "$TOP/action.yml"
    printf '%s\n' "on: push" "jobs: {a: {runs-on: ubuntu-24.04, steps: [{uses: ./action, with: {args: version, vm: true}}]}}" >.github/workflows/user.yml
    expect 0 actionlint .github/workflows/user.yml "$TOP"/.github/workflows/*.yml
    output=$(yaml <"$TOP/ci/github-target.yml")
    json_is '.[0].jobs | map_values(select(tostring | contains("SIGNING_KEY"))) | keys' '["push","sign"]'
    same "$(yaml <"$TOP/ci/gitlab-ci.yml" | jq -c '.[0] | [.stages[] as $stage | .[$stage].stage]')" '["build","sign","test","push","publish"]'
}
