#!/bin/sh
# The jobs of the pipelines in this folder. They hand on out/ and signed/. Options come from NVBUILD_*
# variables, and only `sign` needs the key.
#
#   steps.sh login REGISTRY                 with USER:PASSWORD from $LOGIN
#   steps.sh plan FILE REPOSITORY [SHARD]   prints a JSON list: a shard for each target that the registry lacks
#   steps.sh build FILE SHARD...            compiles, unsigned, and prints "SHA256 PATH" for each artifact
#   steps.sh sign                           signs the artifacts of those lines, read from stdin
#   steps.sh test                           verifies each, and boots those that can be booted
#   steps.sh push REPOSITORY
set -eu

login() {
    mkdir -p ~/.docker
    jq -n --arg registry "$1" '{auths: {($registry): {auth: env.LOGIN | @base64}}}' >~/.docker/config.json
}

# A target that cannot be resolved is listed too, so that it fails in a job of its own.
plan() {
    report=$(nvbuild matrix "$1" --dry-run --push "$2" --shard "${3:-1/1}" --json) || true
    printf %s "$report" | jq -ce '.targets | select(.) | map(select(.result != "skipped").shard)'
}

build() {
    file=$1 status=0
    shift
    mkdir -p out
    for shard; do
        report=$(nvbuild matrix "$file" --shard "$shard" --no-sign --json --junit "out/${shard%/*}.xml") || status=$?
        printf %s "$report" | jq -r '.targets[]?.artifacts[]? | "\(.sha256) \(.path)"'
    done
    return "$status"
}

sign() {
    mkdir -p signed
    while read -r digest path; do
        [ -z "$path" ] || nvbuild sign "$path" --digest "$digest" -o signed </dev/null
    done
}

# Each artifact has an SBOM beside it.
artifacts() { find signed -name '*.spdx.json' | sed 's/\.spdx\.json$//' | sort; }

boot() {
    for artifact in $(artifacts); do
        nvbuild verify "$artifact"
        status=0
        nvbuild test "$artifact" --junit "$artifact.xml" || status=$?
        # 3: nvbuild cannot boot this OS or format, and has said so.
        [ "$status" -eq 0 ] || [ "$status" -eq 3 ] || return "$status"
    done
}

push() {
    for artifact in $(artifacts); do
        nvbuild push "$artifact" "$1"
    done
}

step=${1:-}
[ $# -eq 0 ] || shift
case $step in
login | plan | build | sign | push) "$step" "$@" ;;
test) boot ;;
*) echo "usage: steps.sh login|plan|build|sign|test|push ..." >&2 && exit 2 ;;
esac
