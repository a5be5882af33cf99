#!/bin/sh
# The checks for a node image. The firmware's tables say which of the test's boots this is.
# shellcheck disable=SC2317,SC2154 # the functions are called through check; checks.sh sets $here
occasion=$(cat /sys/class/dmi/id/chassis_serial)
mark=/var/lib/nvbuild-test-mark
[ "$occasion" != idle ] || GPUS=0

eventually() { # SECONDS COMMAND...
    until=$(($(date +%s) + $1))
    shift
    until said=$("$@" 2>&1); do
        [ "$(date +%s)" -lt $until ] || refute "$said" || return
        sleep 2
    done
}

# cloud-init goes on after the boot's last target.
cloud_init_done() {
    eventually 300 test -s /run/cloud-init/result.json || return
    tr -d ' \n' </run/cloud-init/result.json | grep -q '"errors":\[\]' || refute "$(cat /run/cloud-init/result.json)"
}

has_identity() { [ -s /etc/machine-id ] && ls /etc/ssh/ssh_host_*_key; }

# By dpkg in a whole image, and by the kernel guard in a base, whose boot loader can take a new kernel.
kernel_held() {
    dpkg --get-selections | grep -F -- "-$(uname -r)" | grep -w -m1 hold && return
    mkdir -p /run/kernel/DEBIAN /run/kernel/boot && : >/run/kernel/boot/vmlinuz-99.0 || return
    printf '%s\n' "Package: kernel" "Version: 99" "Architecture: all" "Maintainer: none" "Description: test" >/run/kernel/DEBIAN/control
    dpkg-deb -b /run/kernel >/dev/null || return
    hook=$(apt-config dump --format '%v%n' DPkg::Pre-Install-Pkgs | grep nvbuild-node) || refute "apt has no hook of nvbuild's" || return
    echo /run/kernel.deb | sh -c "$hook" 2>&1 | grep -o "The kernel 99.0 has no NVIDIA modules"
}

root_grew() {
    disk=$(($(cat /sys/block/vda/size) / 2)) root=$(df -k --output=size / | tail -n 1)
    echo "$((root / 1024)) MiB of $((disk / 1024))"
    [ "$root" -gt $(((disk - 524288) * 9 / 10)) ]
}

# The ids are those of systemd's "unit is starting" and "unit has started".
in_order() {
    order=$(journalctl -b -o cat --output-fields=UNIT _PID=1 MESSAGE_ID=39f53479d3a045ac8e11786248231fbf \
        MESSAGE_ID=7d4958e842da4a758f6c1cdc7b36dcc5 | grep -xE '(nvidia-start|nvidia-persistenced|containerd|kubelet)\.service' |
        uniq | head -n 4 | cut -d. -f1 | xargs)
    echo "$order"
    [ "$order" = "nvidia-start nvidia-persistenced containerd kubelet" ]
}

answers() { has "$(curl -fsS --noproxy '*' --max-time 20 "http://127.0.0.1:$1")" "$2" >/dev/null; }
kubelet_healthy() { eventually 180 answers 10248/healthz ok || refute "$(journalctl -b -o cat -u kubelet | tail -n 2)"; }
cdi_is_on() { has "$(containerd config dump | grep enable_cdi)" true; }

# There is no registry, so the pod and its sandbox get an image of this system's own `sleep`.
# As process 1 that would ignore SIGTERM and hold up the shutdown, so `timeout` runs it.
import_image() { # NAME...
    mkdir -p /run/pod-image && cd /run/pod-image || return
    # shellcheck disable=SC2046 # one word for each library
    tar -chf layer.tar /usr/bin/sleep /usr/bin/timeout $(ldd /usr/bin/timeout | grep -o '/[^ ]*') 2>/dev/null
    printf '{"architecture":"%s","os":"linux","config":{"Entrypoint":["/usr/bin/timeout","1d","/usr/bin/sleep","1d"]},"rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' \
        "$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')" "$(sha256sum <layer.tar | cut -c1-64)" >config.json
    printf '[{"Config":"config.json","RepoTags":["%s","%s"],"Layers":["layer.tar"]}]' "$@" >manifest.json
    tar -cf - layer.tar config.json manifest.json | ctr -n k8s.io images import - >/dev/null
}

pod_runs() {
    image=localhost/nvbuild-test:1
    import_image $image "$(containerd config dump | sed -nE "s/^ *sandbox(_image)? = .(.+).\$/\\2/p" | head -n 1)" || return
    printf '{"apiVersion":"v1","kind":"Pod","metadata":{"name":"nvbuild-test"},"spec":{"hostNetwork":true,"containers":[{"name":"sleep","image":"%s","imagePullPolicy":"Never"}]}}' \
        $image >/run/pod-image/pod.json
    mv /run/pod-image/pod.json /etc/kubernetes/manifests/nvbuild-test.json
    eventually 240 answers 10255/pods '"state":{"running"' || refute "$(journalctl -b -o cat -u kubelet -g '^E' | tail -n 2)"
}

nothing_installed() {
    changed=$(find /usr /opt /boot /etc/ld.so.cache /var/lib/dpkg /var/lib/nvbuild -xdev -name __pycache__ -prune -o \
        ! -type d -cnewer $mark -print 2>/dev/null | head -n 5)
    [ -e $mark ] || refute "the first boot left no mark" || return
    [ -z "$changed" ] || refute "$changed"
}

expects_kubelet() { [ "$GPUS" -eq 0 ] || [ "$FLAVOR" = open ]; }

with_kubernetes() {
    if [ "$KUBELET" -eq 0 ]; then
        report skip "containerd and kubelet" "the image has no kubelet, so a unit stands in for it"
    elif expects_kubelet; then
        [ "$GPUS" -eq 0 ] || check "By the journal, the driver and persistenced precede containerd, and that kubelet" in_order
        check "kubelet is healthy" kubelet_healthy && [ "$occasion" = first ] || return 0
        check "containerd has CDI on" cdi_is_on
        check "kubelet runs a static pod" pod_runs
    fi
}

if [ "$occasion" = second ]; then
    [ "$FLAVOR" != open ] || check "The modules load and bind every GPU" modules_bound
    with_kubernetes
    check "Nothing is installed" nothing_installed
else
    from_installed_driver
    with_kubernetes
    [ ! -e /usr/bin/cloud-init ] || check "cloud-init finishes" cloud_init_done
    [ ! -e /usr/bin/dpkg ] || [ ! -e /usr/share/nvbuild/image.lock.json ] || check "The kernel is held" kernel_held
    if [ "$OWN" -eq 1 ]; then
        check "The node has made its own machine id and host keys" has_identity
        check "The root has grown to fill the disk" root_grew
    fi
    [ "$GPUS" -eq 0 ] || [ "$FLAVOR" != open ] || ! systemctl -q is-active nvidia-start || with_answers
    touch $mark
fi
