#!/bin/sh
# The jobs of the pipelines in this folder. They hand on out/ and signed/. Options come from NVBUILD_*
# variables. Only `sign` needs the key, and `push` if NVBUILD_SIGN is true. A step with nothing to do fails.
#
#   steps.sh login REGISTRY                 keeps USER:PASSWORD from $LOGIN for the other steps
#   steps.sh plan FILE REPOSITORY [SHARD]   prints a JSON list: a shard for each target that is not delivered yet
#   steps.sh build FILE SHARD...            compiles, unsigned, and prints "SHA256 PATH" for each artifact
#   steps.sh sign                           signs the artifacts of those lines, read from stdin
#   steps.sh test                           verifies and boots each
#   steps.sh push REPOSITORY                delivers all but packages
#   steps.sh publish                        delivers packages; run one at a time
#
# REPOSITORY is a registry's, and may be "" for a matrix of packages alone.
# PACKAGES is where the apt or dnf repository is: a directory, or a remote of rclone such as ":s3,env_auth:bucket/drivers".
# GPG_KEY is the file with that repository's secret key. Without it, `publish` takes NVBUILD_GPG_KEY from gpg's own keyring.
# SUMMARY is a file to which the steps add their results, in Markdown.
# ALLOW_UNTESTED holds patterns, such as "*.oci.tar *.talos.tar", for the files that `test` may skip if they cannot be booted.
# CHANGE_KEYS=true lets `push` and `publish` follow what another key has signed.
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

scratch=$(mktemp -d)
trap '[ ! -d "$scratch/gnupg" ] || gpgconf --homedir "$scratch/gnupg" --kill all; rm -rf "$scratch"' EXIT

summarize() { if [ -n "${SUMMARY:-}" ]; then cat >>"$SUMMARY"; else cat >/dev/null; fi; }

matrix() { # OPTION...
    result=0
    : >"$scratch/summary"
    nvbuild matrix --json --summary "$scratch/summary" "$@" || result=$?
    { cat "$scratch/summary" && echo; } | summarize
    return "$result"
}

# Sets $packages to a directory that has the repository.
fetch_packages() {
    packages=$PACKAGES
    case $PACKAGES in /* | .*) return ;; *:*) packages=$scratch/packages ;; *) return ;; esac
    mkdir "$packages"
    # Status 3 says that there is none yet.
    rclone copy "$PACKAGES" "$packages" >&2 || [ $? -eq 3 ]
}

# Each file goes before those that name it, so an upload that fails leaves nodes what they had.
upload_packages() {
    rclone copy --checksum --include '/*/packages/**' "$packages" "$PACKAGES"
    rclone copy --checksum --include nvbuild.json.asc "$packages" "$PACKAGES"
    rclone copy --checksum --exclude InRelease --exclude 'repomd.xml*' "$packages" "$PACKAGES"
    rclone sync --checksum --delete-after "$packages" "$PACKAGES"
}

# A target that cannot be resolved is listed too, so that it fails in a job of its own.
plan() {
    packages=
    [ -z "${PACKAGES:-}" ] || fetch_packages
    [ -n "$2$packages" ] || refuse "there is nowhere to look: give a REPOSITORY, or set PACKAGES"
    report=$(matrix "$1" --dry-run ${2:+--push "$2"} ${packages:+--publish "$packages"} --shard "${3:-1/1}") || status=$?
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
        report=$(matrix "$file" --shard "$shard" --no-sign -o "$folder" --junit "$folder.xml") || status=$?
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
    printf '%s\n' "| Tested in a VM | Result | Passed | Failed | Skipped |" "|---|---|---|---|---|" | summarize
    for artifact in $artifacts; do
        # A build's packages boot together, so its branch's metapackage stands for them all.
        case ${artifact##*/} in nvbuild-nvidia-[0-9][0-9][0-9].*)
            nvbuild verify "$artifact" || status=$?
            continue
            ;;
        esac
        if may_skip "$artifact"; then allowed=true; else allowed=false; fi
        NVBUILD_ALLOW_SKIP=$allowed nvbuild test "$artifact" --junit "$artifact.xml" --json >"$scratch/report" || status=$?
        jq -r '.checks[]? | "\(.result): \(.name)\(if .detail then ": " + .detail else "" end)"' "$scratch/report"
        jq -r --arg name "${artifact##*/}" '[.checks[]?.result] as $all | [("pass", "fail", "skip") as $kind | $all | map(select(. == $kind)) | length] as $n |
            "| `\($name)` | \(if .error then "**failed**" elif $n[0] > 0 then "passed" else "not booted" end) | \($n | join(" | ")) |"' \
            "$scratch/report" | summarize
    done
    echo | summarize
    [ "$status" -ne 3 ] || echo "steps.sh: no VM booted for an artifact; if none ever can, name it in ALLOW_UNTESTED" >&2
    return "$status"
}

push() {
    count=0
    find_artifacts
    for artifact in $artifacts; do
        case $artifact in *.deb | *.rpm) continue ;; esac
        if [ "${CHANGE_KEYS:-}" = true ]; then nvbuild push "$artifact" "$1" --force; else nvbuild push "$artifact" "$1"; fi
        count=$((count + 1))
    done
    [ -z "${PACKAGES:-}" ] || return 0
    [ "$count" -gt 0 ] || refuse "nothing was pushed: signed/ has only packages; set PACKAGES, and run \`steps.sh publish\`"
    ! echo "$artifacts" | grep -Eq '[.](deb|rpm)$' || echo "steps.sh: PACKAGES is not set, so the packages stay here" >&2
}

publish() {
    [ -n "${PACKAGES:-}" ] || refuse "set PACKAGES to the repository's directory, or to a remote of rclone"
    find_artifacts
    # shellcheck disable=SC2046 # one word for each
    set -- $(echo "$artifacts" | grep -E '[.](deb|rpm)$')
    [ $# -gt 0 ] || { echo "steps.sh: signed/ has no package" >&2 && return; }
    if [ -n "${GPG_KEY:-}" ]; then
        mkdir -m 700 "$scratch/gnupg"
        export GNUPGHOME="$scratch/gnupg" NVBUILD_GPG_KEY
        gpg --batch --quiet --import "$GPG_KEY"
        NVBUILD_GPG_KEY=$(gpg --batch --with-colons --list-secret-keys | grep -m1 ^fpr: | cut -d: -f10)
    fi
    [ "${CHANGE_KEYS:-}" != true ] || set -- "$@" --force
    fetch_packages
    nvbuild publish "$@" "$packages" --json >"$scratch/report"
    [ "$packages" = "$PACKAGES" ] || upload_packages
    jq -r '.published | "Published \(.added | length) new packages, and removed \(.removed | length).\n"' "$scratch/report" | summarize
}

step=${1:-}
[ $# -eq 0 ] || shift
case $step:$# in
login:1 | plan:[23] | build:[1-9]* | sign:0 | push:1 | publish:0) "$step" "$@" ;;
test:0) boot ;;
*) echo "usage: steps.sh login REGISTRY | plan FILE REPOSITORY [SHARD] | build FILE SHARD... | sign | test | push REPOSITORY | publish" >&2 && exit 2 ;;
esac
