#!/bin/sh
# The jobs of the pipelines in this folder. They hand on out/ and signed/. Options come from NVBUILD_*
# variables. Only `sign` needs the key, and `push` if NVBUILD_SIGN is true. A step with nothing to do fails.
#
#   steps.sh login REGISTRY                 keeps USER:PASSWORD from $LOGIN for the other steps
#   steps.sh plan FILE REPOSITORY [SHARD]   prints a JSON list: a shard for each target that the registry lacks
#   steps.sh build FILE SHARD...            compiles, unsigned, and prints "SHA256 PATH" for each artifact
#   steps.sh sign                           signs the artifacts of those lines, read from stdin
#   steps.sh test                           verifies and boots each
#   steps.sh push REPOSITORY
#
# ALLOW_UNTESTED holds patterns, such as "*.oci.tar *.talos.tar", for the files that `test` may skip if they cannot be booted.
# CHANGE_KEYS=true lets `push` replace what another key has signed.
set -euf

refuse() {
    echo "steps.sh: $*" >&2
    exit 1
}

# A file of its own, so that Docker's and podman's logins stay as they are.
logins=${XDG_STATE_HOME:-${HOME:-.}/.local/state}/nvbuild/logins.json
[ ! -f "$logins" ] || export REGISTRY_AUTH_FILE="$logins"

login() {
    case ${LOGIN:-} in ?*:?*) ;; *) refuse "set LOGIN to USER:PASSWORD" ;; esac
    umask 077
    mkdir -p "${logins%/*}"
    { [ ! -f "$logins" ] || cat "$logins"; } |
        jq -s --arg registry "$1" '.[0] | .auths[$registry].auth = (env.LOGIN | @base64)' >"$logins.new"
    mv "$logins.new" "$logins"
}

# A target that cannot be resolved is listed too, so that it fails in a job of its own.
plan() {
    report=$(nvbuild matrix "$1" --dry-run --push "$2" --shard "${3:-1/1}" --json) || status=$?
    printf %s "$report" | jq -e .targets >/dev/null || exit "${status:-1}"
    printf %s "$report" | jq -e 'all(.targets[]; .image | not)' >/dev/null ||
        refuse "a node image is signed as it is built, so give $1's images a matrix of their own and run \`nvbuild matrix\` on it"
    printf %s "$report" | jq -r '.targets[] | "\(.result): \(.name): \(.reason)"' >&2
    printf %s "$report" | jq -c '.targets | map(select(.result != "skipped").shard)'
}

build() {
    file=$1 status=0
    shift
    mkdir -p out
    for shard; do
        # In an empty folder, or what an earlier run left would count as done.
        folder=$(mktemp -d "out/${shard%%/*}.XXXXXX")
        chmod 755 "$folder"
        report=$(nvbuild matrix "$file" --shard "$shard" --no-sign --json -o "$folder" --junit "$folder.xml") || status=$?
        printf %s "$report" | jq -r '.targets[]?.artifacts[]? | "\(.sha256) \(.path)"'
    done
    return "$status"
}

sign() {
    count=0
    while read -r digest path || [ -n "$path" ]; do
        [ -n "$path" ] || continue
        nvbuild sign "$path" --digest "$digest" -o signed </dev/null
        count=$((count + 1))
    done
    [ "$count" -gt 0 ] || refuse "nothing was signed: stdin has no line from \`steps.sh build\`"
}

# Each artifact has an SBOM beside it.
find_artifacts() {
    artifacts=$([ ! -d signed ] || find signed -name '*.spdx.json' | sed 's/\.spdx\.json$//' | sort)
    [ -n "$artifacts" ] || refuse "signed/ has no artifact; it comes from \`steps.sh sign\`"
}

may_skip() { # FILE
    for pattern in ${ALLOW_UNTESTED:-}; do
        # shellcheck disable=SC2254 # it is a pattern
        case ${1##*/} in $pattern) return 0 ;; esac
    done
    return 1
}

boot() {
    status=0
    find_artifacts
    for artifact in $artifacts; do
        # A build's packages boot together, so its branch's metapackage stands for them all.
        case ${artifact##*/} in nvbuild-nvidia-[0-9][0-9][0-9].*)
            nvbuild verify "$artifact" || status=$?
            continue
            ;;
        esac
        if may_skip "$artifact"; then allowed=true; else allowed=false; fi
        NVBUILD_ALLOW_SKIP=$allowed nvbuild test "$artifact" --junit "$artifact.xml" || status=$?
    done
    [ "$status" -ne 3 ] || echo "steps.sh: no VM booted for an artifact; if none ever can, name it in ALLOW_UNTESTED" >&2
    return "$status"
}

push() {
    count=0
    find_artifacts
    for artifact in $artifacts; do
        case $artifact in *.deb | *.rpm) echo "steps.sh: $artifact is for a package repository, and stays here" >&2 && continue ;; esac
        if [ "${CHANGE_KEYS:-}" = true ]; then nvbuild push "$artifact" "$1" --force; else nvbuild push "$artifact" "$1"; fi
        count=$((count + 1))
    done
    [ "$count" -gt 0 ] || refuse "nothing was pushed: signed/ has only packages"
}

step=${1:-}
[ $# -eq 0 ] || shift
case $step:$# in
login:1 | plan:[23] | build:[1-9]* | sign:0 | push:1) "$step" "$@" ;;
test:0) boot ;;
*) echo "usage: steps.sh login REGISTRY | plan FILE REPOSITORY [SHARD] | build FILE SHARD... | sign | test | push REPOSITORY" >&2 && exit 2 ;;
esac
