#!/usr/bin/env bats
# Definitions, their locks, and small bases. tests/full/images.bats makes and boots real systems.
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

in_disk() { debugfs -R "$2" "$1?offset=$((3 << 20))" 2>/dev/null; }

@test "a base gets the driver, files and units in a copy, which grows to hold them" {
    make_base base.raw 32
    qemu-img convert -O qcow2 base.raw "my base.qcow2"
    local before
    before=$(sha256 "my base.qcow2")
    echo "echo hello" >hello.sh
    define "base: my base.qcow2" "build: {driver: $DRIVER}" \
        "files: {/usr/local/bin/hello: {from: hello.sh, mode: 0755}, 'etc/a \"b\"': {text: c}}" \
        'units: {hello.service: {text: "[Install]\nWantedBy=multi-user.target\n"}}'
    as_user 65534
    umask 077
    expect 0 "${AS_USER[@]}" nvbuild image node.yaml --json
    json_is '[.artifacts[].format, .driver.artifacts[0].format]' '["raw","qcow2","tar"]'
    same "$(sha256 "my base.qcow2")" "$before"
    (cd out && sha256sum --quiet -c SHA256SUMS)
    local disk=(out/node-*.raw)
    expect 0 qemu-img compare "${disk[0]}" out/node-*.qcow2
    expect 0 sfdisk --verify "${disk[0]}"
    same "$stderr" ""
    expect 0 e2fsck -fn "${disk[0]}?offset=$((3 << 20))"
    mkdir copy
    in_disk "${disk[0]}" "rdump / copy"
    same "$(modinfo -b copy -k "$KERNEL" -F version nvidia)" "$DRIVER"
    contains "$(ldconfig -p -C copy/etc/ld.so.cache)" libcuda.so.1
    grep -q "guard apt-install" copy/etc/apt/apt.conf.d/90nvbuild
    contains "$(in_disk "${disk[0]}" "stat $LIBRARIES/libcuda.so.$DRIVER")" "Links: 2"
    same "$(cat 'copy/etc/a "b"')" c
    [ -L copy/etc/systemd/system/multi-user.target.wants/hello.service ]
    contains "$(in_disk "${disk[0]}" "stat /usr/local/bin/hello")" "Mode:  0755" "User:     0   Group:     0"
    contains "$(in_disk "${disk[0]}" "stat /etc/ld.so.cache")" "Mode:  0644"
    contains "$(in_disk "${disk[0]}" "stat /etc/shadow")" "Mode:  0640"
    same "$(jq -r .image.base.sha256 out/node-*.lock.json)" "$before"
    same "$(jq -r '.packages[] | select(.name == "my base.qcow2").checksums[0].checksumValue' "${disk[0]}.spdx.json")" "$before"
    no_output ls cache/work
}

@test "a base grows to a given size, with an MBR too, and its lock holds for that base alone" {
    make_base base.raw 32 dos
    define "base: base.raw" "build: {driver: $DRIVER}" "size: 300M" "formats: [raw]"
    expect 0 nvbuild image node.yaml --write-lock image.json
    [ ! -e out ]
    expect 0 nvbuild image node.yaml --lock image.json
    same "$(stat -c %s out/node-*.raw)" $((300 << 20))
    contains "$(in_disk out/node-*.raw stats | tr -s ' ')" "Block count: $((296 * 1024))"
    cmp image.json out/node-*.lock.json
    flip_byte base.raw 600
    expect 2 nvbuild image node.yaml --lock image.json
    said "contradicts the lock"
}

@test "a disk has a detached signature, which verify and cosign check, and its SBOM has the base's packages" {
    make_root root
    printf '%s\n' "Package: libc6" "Status: install ok installed" "Architecture: $ARCH" "Version: 2.41-1+b1" "Source: glibc (2.41-1)" "" \
        "Package: binutils" "Status: deinstall ok config-files" "Architecture: $ARCH" "Version: 1" "" >more-packages
    make_base base.raw 32
    define "base: base.raw" "build: {driver: $DRIVER}" "formats: [qcow2]"
    expect 0 nvbuild image node.yaml --json
    local disk=(out/node-*.qcow2)
    json_is '.artifacts[0].companions[]' "${disk[0]}.sigstore.json"
    expect 0 nvbuild verify "${disk[0]}" --json
    json_is '[.ok, .signer_checked, .drivers[]]' "[true,true,\"$DRIVER\"]"
    expect 0 without NVBUILD_CERT nvbuild verify "${disk[0]}"
    said "claims to be CN=test key"
    expect 6 nvbuild verify "${disk[0]}" --cert "$FIXTURES/other.crt"
    expect 0 cosign_checks_disk "$FIXTURES/test.crt" "${disk[0]}"
    run ! cosign_checks_disk "$FIXTURES/other.crt" "${disk[0]}"
    scan "${disk[0]}.spdx.json" glibc=2.41-1+a linux binutils
    same "$output" "libc6 PLANTED-glibc
linux-image-$KERNEL PLANTED-linux"
    flip_byte "${disk[0]}" 500000
    expect 6 nvbuild verify "${disk[0]}"
    said "vouches for other content"
    run ! cosign_checks_disk "$FIXTURES/test.crt" "${disk[0]}"
    echo "{}" >"${disk[0]}.sigstore.json"
    expect 6 without NVBUILD_CERT nvbuild verify "${disk[0]}"
    expect 6 nvbuild verify base.raw
    said "has no signature beside it"
}

@test "an image takes finished artifacts, more than one, and compiles nothing" {
    "$TOP/tests/fixtures/make-runfile.sh" "$PWD/901.1.run" 901.1 zstd true
    nvbuild-release --kernel 6.12 --driver "$DRIVER" --format tar,sysext -o old
    nvbuild-release --kernel 6.12 --runfile 901.1.run -o new
    rm -r cache 901.1.run
    use_mirror "$NOWHERE"
    make_base base.raw 48
    define "base: base.raw" "artifacts: [$(echo old/*.tar.zst), $(echo new/*.tar.zst)]" "formats: [raw]"
    expect 0 nvbuild image node.yaml
    never_said compile
    expect 0 nvbuild verify out/node-*901.1*.raw
    mkdir disk
    debugfs -R "rdump / disk" "$(echo out/*.raw)?offset=$((3 << 20))"
    expect 0 nvbuild verify --root disk --json
    json_is '.drivers | sort' "[\"$DRIVER\",\"901.1\"]"
    output=$(cat out/*.raw.spdx.json)
    json_is '[.packages[] | select(.name == "nvidia-driver").versionInfo] | sort' "[\"$DRIVER\",\"901.1\"]"
    json_is '[.packages[].SPDXID] | length == (unique | length)' true
    expect 0 nvbuild image node.yaml --lock out/*.lock.json -o again
    cmp out/*.lock.json again/*.lock.json
    expect 6 nvbuild image node.yaml --key "$FIXTURES/other.key" --cert "$FIXTURES/other.crt"
    expect 2 nvbuild image node.yaml --driver "$DRIVER"
    define "base: base.raw" "artifacts: [$(echo new/*.tar.zst)]"
    expect 2 nvbuild image node.yaml --lock out/*.lock.json
    said "contradicts the lock"
    define "base: base.raw" "artifacts: [$(echo old/*.raw)]"
    expect 2 nvbuild image node.yaml
    said "takes tarballs"
    define "base: base.raw" "artifacts: [$(echo new/*.tar.zst)]" "build: {driver: 900}"
    expect 6 nvbuild image node.yaml
    said "built already"
}

@test "a matrix builds a node image, and again only when something in it has changed" {
    unset NVBUILD_REBUILD
    make_base base.raw 32
    echo one >note
    define "base: base.raw" "build: {driver: $DRIVER}" "formats: [raw]" "files: {/etc/note: {from: note}}"
    mkdir ci
    printf '%s\n' "format: nvbuild-matrix" "version: 1" "images: [../node.yaml]" >ci/images.yaml
    result() { expect 0 nvbuild matrix ci/images.yaml --json "${@:2}" && json_is '.targets[] | [.result] + .changes | join(" ")' "$1"; }
    result "built kernel driver"
    expect 0 nvbuild verify out/node-*.raw
    result skipped --push 127.0.0.1:9/unused
    result "planned key" --dry-run --cert "$FIXTURES/other.crt"
    echo two >note
    result "built setting"
    same "$(in_disk out/node-*.raw "cat /etc/note")" two
    expect 1 "$TOP/ci/steps.sh" plan ci/images.yaml 127.0.0.1:9/unused
    said "a matrix of their own"
}

@test "a base that cannot take the driver is refused, and no image is written" {
    define "base: base.raw" "build: {driver: $DRIVER}" "size: 40M"
    echo text >base.raw
    expect 6 nvbuild image node.yaml
    said "not a partitioned disk image"
    truncate -s 8M base.raw
    echo , | sfdisk -q base.raw
    expect 3 nvbuild image node.yaml
    said "no ext4 partition" --from-root
    rm base.raw
    make_base base.raw 32
    expect 6 nvbuild test base.raw
    said "has no driver from nvbuild"
    expect 2 nvbuild image node.yaml
    said "\`size\` is too small"
    echo "LABEL=var /var ext4 defaults 0 2" >root/etc/fstab
    rm base.raw
    make_base base.raw 32
    expect 3 nvbuild image node.yaml
    said "partition of its own"
    no_output find out cache/work -mindepth 1 ! -name 'nvidia-*' ! -name SHA256SUMS
}

@test "a faulty definition is refused, with its file and line" {
    local case
    touch base.raw
    for case in "kubernetes: {version: 1.34}|a whole one" "kubernetis: {}|did you mean kubernetes" \
        "kubernetes: {path: missing}|cannot read" "base: missing.qcow2|cannot read"; do
        define "${case%|*}"
        expect 6 nvbuild image node.yaml
        said node.yaml: "${case#*|}"
    done
    for case in "packages: [vim]|takes only the driver" "size: 20|such as 20G" "files: {/etc/../x: {text: a}}|without . or .." \
        "files: {/x: {text: a, mode: 4755}}|such as 0755" "files: {/x: {}}|either" "units: {hello: {}}|example.service" \
        "formats: [vmdk]|qcow2" "build: {kernal: 6.12}|did you mean kernel"; do
        define "base: base.raw" "${case%|*}"
        expect 6 nvbuild image node.yaml
        said node.yaml:4 "${case#*|}"
    done
}

# Kubernetes' release and NVIDIA's flat repository in ./www, and a recipe that asks for little.
make_sources() {
    local folder program home=$FIXTURES/gnupg
    serve
    folder=www/kubernetes/v1.34.3/bin/linux/$ARCH
    mkdir -p "$folder" recipes
    for program in kubelet kubeadm; do
        echo $program >"$folder/$program"
        sha256 "$folder/$program" | tr -d '\n' >"$folder/$program.sha256"
    done
    "$TOP/tests/fixtures/make-toolkit.sh" www/nvidia-container-toolkit "$home" archive
    cp "$FIXTURES/recipes/drivers.yaml" recipes
    /usr/bin/python3 - "$FIXTURES/recipes/debian.yaml" >recipes/debian.yaml <<'END'
import sys, yaml
recipe = yaml.load(open(sys.argv[1]), yaml.BaseLoader)
image = recipe["image"]
image["essential"]["packages"] = ["dash"]
image["packages"], image["tools"]["packages"] = ["bash"], ["busybox-static"]
print(yaml.dump(recipe, sort_keys=False))
END
    export NVBUILD_RECIPES=$PWD/recipes
    NVBUILD_MIRROR+=" kubernetes=file://$PWD/www/kubernetes"
    define "build: {kernel: 6.12, driver: $DRIVER}" "kubernetes: {version: v1.34.3}" "container_toolkit: true" "packages: [libxxhash0]"
}

add_mirrors() { NVBUILD_MIRROR+=" $*"; }

@test "an image's lock has its packages, the toolkit and Kubernetes, and still is its driver's lock" {
    make_sources
    expect 0 nvbuild image node.yaml --write-lock image.json
    run jq -c . image.json
    json_is '[.image.system.inputs[] | split("_")[0]] | sort | join(" ")' \
        "bash dash initramfs-tools libc6 libxxhash0 linux-image-$KERNEL nvidia-container-toolkit nvidia-container-toolkit-base"
    json_is '.inputs[] | select(.package == "nvidia-container-toolkit").locations' \
        "[{\"mirror\":\"nvidia-container-toolkit\",\"path\":\"stable/deb/$ARCH/nvidia-container-toolkit_1.20.2-1_$ARCH.deb\"}]"
    json_is '.inputs[] | select(.name == "kubelet") | [.sha256, .locations[0].path] | join(" ")' \
        "$(echo kubelet | sha256sum | cut -c1-64) v1.34.3/bin/linux/$ARCH/kubelet"
    lacks "$output" 127.0.0.1 "$PWD"
    expect 0 nvbuild fetch --lock image.json --cache carried
    expect 0 nvbuild --lock image.json --cache carried --offline
    expect 0 resolve
    same "$output" "$(cat out/*.lock.json)"
    sed -i s/libxxhash0/sed/ node.yaml
    expect 2 nvbuild image node.yaml --lock image.json
    said "node.yaml contradicts the lock"
}

@test "programs, container images and local packages are locked, and a lock gets the same ones again" {
    local archive=www/cri-tools/v1.34.0/crictl-v1.34.0-linux-$ARCH.tar.gz digest
    make_sources
    needs_tool docker-registry
    start_registry
    mkdir -p "${archive%/*}"
    tar -czf "$archive" node.yaml
    sha256 "$archive" >"$archive.sha256"
    tar -czf containerd.tar.gz recipes
    make_container_image own example.org/own:1 /bin/true
    make_container_image pause pause:1 /bin/sleep 1d
    skopeo --insecure-policy copy -q --dest-tls-verify=false docker-archive:pause.tar "docker://$REGISTRY/k8s/pause:3.10.1"
    digest=sha256:$(skopeo inspect --tls-verify=false --raw "docker://$REGISTRY/k8s/pause:3.10.1" | sha256sum | cut -c1-64)
    make_package agent "absent | sed, helper"
    make_package helper libc6
    add_mirrors "cri-tools=file://$PWD/www/cri-tools" "kubernetes-images=http://$REGISTRY/k8s"
    define "build: {kernel: 6.12, driver: $DRIVER}" "kubernetes: {version: 1.34.3}" "crictl: {version: v1.34.0}" \
        "containerd: {path: containerd.tar.gz}" "images: [registry.k8s.io/pause:3.10.1, own.tar]" "packages: [agent.deb, ./helper.deb]"
    expect 0 nvbuild image node.yaml --write-lock image.json
    run jq -c . image.json
    lacks "$output" 127.0.0.1 "$PWD"
    contains "$(jq -c .image.system.inputs image.json)" agent.local.deb helper.local.deb '"sed_'
    json_is '[.inputs[] | select(.role == "kubernetes" and .type == "tar").version] | sort' "[\"1.34.0\",\"local\",\"local\",\"$digest\"]"
    skopeo --insecure-policy copy -q "oci-archive:cache/sha256/$(jq -r ".inputs[] | select(.version == \"$digest\").sha256" image.json)" dir:copy
    # The tag moves on, and the lock does not. Its first step is as far as this archive's image gets.
    skopeo --insecure-policy copy -q --dest-tls-verify=false docker-archive:own.tar "docker://$REGISTRY/k8s/pause:3.10.1"
    expect 1 nvbuild image node.yaml --lock image.json --cache other
    said "the image's step \`unpack\` failed"
    make_package helper sed
    expect 2 nvbuild image node.yaml --lock image.json
    said "contradicts the lock"
    make_package helper sed s390x
    expect 3 nvbuild image node.yaml --write-lock image.json
    said "helper.deb is for s390x"
    make_package helper sed
    cp containerd.tar.gz own.tar
    expect 6 nvbuild image node.yaml --write-lock image.json
    said "own.tar is no archive of a container image"
    sed -i s/3.10.1/9/ node.yaml
    expect 3 nvbuild image node.yaml --write-lock image.json
    said "has no image registry.k8s.io/pause:9"
}

@test "a wrong hash for kubelet, or a toolkit that its key did not sign, is refused" {
    local toolkit=www/nvidia-container-toolkit
    make_sources
    echo other >"www/kubernetes/v1.34.3/bin/linux/$ARCH/kubelet"
    expect 6 nvbuild image node.yaml --write-lock image.json
    said "the download of kubelet has the SHA-256"
    NVBUILD_MIRROR+=" kubernetes=$URL/kubernetes" expect 2 nvbuild image node.yaml --write-lock image.json
    said "must come over HTTPS"
    sed -i "s|{version: v1.34.3}|{path: www/kubernetes/v1.34.3/bin/linux/$ARCH, sha256: {kubeadm: $(sha256 node.yaml)}}|" node.yaml
    expect 6 nvbuild image node.yaml --write-lock image.json
    said "and node.yaml pins"
    echo | xz >>"$toolkit/stable/deb/$ARCH/Packages.xz"
    expect 6 nvbuild image node.yaml --write-lock image.json
    said "does not have the hash that its InRelease gives"
    "$TOP/tests/fixtures/make-toolkit.sh" "$toolkit" "$FIXTURES/gnupg" stranger
    expect 6 nvbuild image node.yaml --write-lock image.json
    said InRelease
    expect 3 nvbuild image node.yaml --kernel 6.1
    said "no recipe for a node image of debian:12"
    [ ! -e image.json ]
}

@test "Secure Boot without a key is refused before the build" {
    make_sources
    echo "secure_boot: true" >>node.yaml
    expect 2 without NVBUILD_CERT nvbuild image node.yaml --no-sign
    said "\`secure_boot\` needs an RSA key"
    never_said "compile "
}

# The tests' archive has none of the tools that make a disk, so the first step fails.
@test "a step that fails is reported with its own words and its log, and no image is written" {
    make_sources
    echo "secure_boot: true" >>node.yaml
    expect 1 nvbuild image node.yaml
    said "the image's step \`unpack\` failed" "/usr/bin/env: No such file" "The whole log: "
    grep -q "No such file" "${stderr##*The whole log: }"
    no_output find out -name '*.qcow2' -o -name '*.raw'
}
