#!/usr/bin/env bats
# Node images with the real driver, containerd, kubelet and cloud-init.
# shellcheck source=tests/full/image.bash
source "$BATS_TEST_DIRNAME/image.bash"

@test "the Debian 13 image, made without root, runs the driver, containerd, kubelet and a pod under Secure Boot" {
    use_kubernetes
    sed 's/^container_toolkit: true/secure_boot: true/' "$WORK/debian13.yaml" - >node.yaml <<'END'
packages: [jq]
kernel_arguments: [example.argument=1]
files: {/usr/local/bin/hello: {text: "#!/bin/sh\ntouch /run/hello\n", mode: 0755}}
units: {hello.service: {text: "[Unit]\nBefore=kubelet.service\n[Service]\nExecStart=hello\n[Install]\nWantedBy=multi-user.target\n"}}
END
    cat >checks.sh <<'END'
check "The user's package, file, unit and argument are there" sh -c 'jq -n 1 && ls /run/hello && grep example.argument=1 /proc/cmdline'
check "Owners and modes are the packages'" has "$(stat -L -c %a:%U:%G /etc/shadow /tmp /usr/bin/sudo /root /usr/bin/nvidia-smi | xargs)" \
    "640:root:shadow 1777:root:root 4755:root:root 700:root:root 755:root:root"
check "Files made after ldconfig have their own modes" has "$(stat -c %a /etc/fstab /usr/local/bin/c* /usr/bin/crictl | xargs)" "644 755 755 755 755"
check "Nothing of the other driver is there" has "[$(find /usr /etc -xdev -name '*900.10.01*')]" "[]"
check "The root has the initramfs" sh -c 'lsinitramfs /boot/initrd.img-* | grep -m1 modprobe.d/nv'
check "dpkg finds every package whole" test -z "$(dpkg --audit)"
check "No unit has failed" has "[$(systemctl --failed --no-legend --plain | cut -d' ' -f1)]" "[]"
[ "$occasion" != first ] || check "kubeadm runs" kubeadm version -o short
END
    # Another driver's image comes first, and must leave nothing but the packages to this one.
    make_small_driver
    expect 0 "${AS_USER[@]}" nvbuild image node.yaml --runfile "$SMALL" --driver 900.10.01 -o other
    never_said "packages, from the cache"
    rm -r other
    expect 0 "${AS_USER[@]}" nvbuild image node.yaml
    said "packages, from the cache"
    expect 0 cosign_checks_disk "$NVBUILD_CERT" out/node-*.qcow2
    echo "# cosign, on $(stat -c %s out/node-*.qcow2) bytes: $output$stderr" | tr '\n' ' ' >&3 && echo >&3
    expect 0 qemu-img compare out/node-*.raw out/node-*.qcow2
    needs_tool syft
    expect 0 env SYFT_CHECK_FOR_APP_UPDATE=false syft convert -q out/node-*.qcow2.spdx.json -o syft-table
    printed kubelet containerd nvidia-driver
    expect 0 nvbuild verify out/node-*.qcow2
    # The last two built the driver, and are not on the disk.
    scan out/node-*.qcow2.spdx.json glibc linux binutils make-dfsg
    echo "# ${output//$'\n'/, }" >&3
    printed "libc6 PLANTED-glibc" "$(dpkg --print-architecture) PLANTED-linux"
    lacks "$output" binutils make-dfsg
    boot 0 out/node-*.qcow2 --script checks.sh
    passed "no machine id, host key or password" "Secure Boot is on" "bind every GPU" "persistenced runs as its own user" \
        "By the journal" "kubelet is healthy" "CDI on" "runs a static pod" "cloud-init finishes" "kernel is held" \
        "root has grown" "Nothing is installed" "succeeds with no GPU" "user's package" "Owners and modes" "has the initramfs" "kubeadm runs" \
        "A container lists the GPUs"
    json_is '[.checks[] | select(.name == "kubelet is healthy").group]' '["First boot","Second boot","First boot with no GPU"]'
}

@test "with the OS's containerd 1, whose ctr reads no CDI, the test passes and says what it has left out" {
    use_kubernetes
    yaml <"$WORK/debian13.yaml" | jq '.[0] | del(.containerd, .images, .container_toolkit)' >node.yaml
    expect 0 "${AS_USER[@]}" nvbuild image node.yaml
    boot 0 out/node-*.qcow2
    passed "runs a static pod" "the node is ready" "Nothing is installed"
    json_is '.checks[] | select(.name == "A container lists the GPUs").result' skip
}

@test "with a look-alike of the container toolkit, containerd has the runtime" {
    local fingerprint
    use_kubernetes
    mkdir -m 700 gnupg
    mkdir recipes
    gpg --homedir gnupg --quiet --batch --passphrase '' --quick-generate-key toolkit ed25519 sign never
    fingerprint=$(gpg --homedir gnupg --with-colons --list-keys | awk -F: '$1 == "fpr" { print $10; exit }')
    "$TOP/tests/fixtures/make-toolkit.sh" toolkit gnupg toolkit
    sed "s/C95B321B61E88C1809C4F759DDCAE044F796ECB0/$fingerprint/" "$TOP/recipes/os/debian.yaml" >recipes/debian.yaml
    # With the OS's own containerd, and no pause image.
    sed '/^containerd:/,+1d; /^images:/,+1d' "$WORK/debian13.yaml" >debian13.yaml
    cat >checks.sh <<'END'
check "containerd has the runtime" has "$(containerd config dump | grep BinaryName)" /usr/bin/nvidia-container-runtime
check "The toolkit is installed" dpkg-query -W nvidia-container-toolkit
check "There is a RuntimeClass to apply" grep "handler: nvidia" /usr/share/nvbuild/runtime-class.yaml
END
    # And from a finished tarball.
    yaml <debian13.yaml | jq '.[0].build' >build.json
    "${AS_USER[@]}" nvbuild --config build.json -o finished
    yaml <debian13.yaml | jq --arg path "$(echo finished/*.tar.zst)" '.[0] | del(.build) | .artifacts = [$path]' >finished.json
    mv finished.json debian13.yaml
    expect 0 "${AS_USER[@]}" nvbuild image debian13.yaml --recipes recipes --mirror "nvidia-container-toolkit=$PWD/toolkit"
    said "every pod needs $(grep -o 'registry.k8s.io/pause.*' "$WORK/debian13.yaml"),"
    boot 0 out/debian13-*.raw --gpus 0 --script checks.sh
    passed "kubelet is healthy" "has the runtime" "toolkit is installed"
}
