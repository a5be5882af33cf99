#!/usr/bin/env bats
# The tutorial's commands, taken from its page.
# shellcheck source=tests/real.bash
source "$BATS_TEST_DIRNAME/../real.bash"

PAGE=$TOP/docs/tutorial.md
STOP="If you have no GPU, stop here"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
}

# Each step before or after the heading STOP, as one line of JSON.
steps() { # before|after
    python3 "$TOP/tests/tools/manual.py" session "$PAGE" | jq -cs --arg stop "$STOP" --arg part "$1" \
        '(map(.heading) | index($stop) // error("no such heading")) as $at | if $part == "before" then .[:$at] else .[$at:] end | .[] | select(.command)'
}

# Versions, sizes and times differ from day to day.
without_numbers() { sed -E 's/[0-9]+(\.[0-9]+)*/N/g; s/ +/ /g; s/ in (bubblewrap|chroot)//'; }

@test "in a fresh clone, an ordinary user follows the tutorial up to the step that needs a GPU, and sees what it shows" {
    local step line count=0
    git clone -q "$TOP" clone
    chmod -R a+rwX clone
    cd clone
    unset NVBUILD_KEY NVBUILD_CERT MAKEFLAGS
    while read -r -u 4 step; do
        jq -r '"# $ " + .command' <<<"$step" >&3
        expect 0 "${AS_USER[@]}" sh -c "$(jq -r .command <<<"$step")"
        while IFS= read -r line; do
            contains "$(without_numbers <<<"$output"$'\n'"$stderr")" "$line"
        done < <(jq -r '.shown[]' <<<"$step" | without_numbers)
        count=$((count + 1))
    done 4< <(steps before)
    same "$count" 6
    no_output git -c safe.directory='*' -c core.fileMode=false status --porcelain
}

@test "nvbuild takes the options of the later steps, and Kubernetes accepts the pod" {
    local command
    command=$(steps after | jq -r '.command | select(startswith("./build.sh"))')
    expect 6 env KERNEL=6.12 sh -c "nvbuild ${command#./build.sh } --config nothing"
    said "cannot read nothing"
    python3 "$TOP/tests/tools/manual.py" blocks "$PAGE" | jq -r '.[] | select(.language == "yaml").text' >pod.yaml
    start_apiserver --disable-admission-plugins ServiceAccount
    eventually kubectl get namespace default
    expect 0 sh -c "$(steps after | jq -r '.command | select(startswith("kubectl apply"))')"
    same "$(kubectl get pod see-the-gpu -o json | jq -c '.spec.containers[0].resources.limits')" '{"nvidia.com/gpu":"1"}'
}
