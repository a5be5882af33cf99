#!/usr/bin/env bats
# A node image in a cluster: real etcd, API server, controller manager and scheduler, on loopback.
# shellcheck source=tests/full/image.bash
source "$BATS_TEST_DIRNAME/image.bash"

# Where the VM finds the API server. It can reach nothing else.
ENDPOINT=10.0.2.100:6443

in_background() { # NAME COMMAND...
    "${@:2}" >"$1.log" 2>&1 3>&- &
    echo $! >>started
    disown
}

# What `kubeadm init` does, but for the static pods. Sets PORT and JOIN.
start_control_plane() {
    local phase token=abcdef.0123456789abcdef
    printf '%s\n' "apiVersion: kubeadm.k8s.io/v1beta4" "kind: InitConfiguration" "bootstrapTokens: [{token: $token}]" \
        "localAPIEndpoint: {advertiseAddress: ${ENDPOINT%:*}}" "nodeRegistration: {criSocket: 'unix://$PWD/none'}" --- \
        "apiVersion: kubeadm.k8s.io/v1beta4" "kind: ClusterConfiguration" "kubernetesVersion: v$(release_of kubernetes)" \
        "controlPlaneEndpoint: $ENDPOINT" "apiServer: {certSANs: [127.0.0.1]}" >kubeadm.yaml
    sed "\$a certificatesDir: $PWD/pki" kubeadm.yaml >certs.yaml
    for phase in ca apiserver; do kubeadm init phase certs $phase --config certs.yaml; done
    start_apiserver --tls-cert-file pki/apiserver.crt --tls-private-key-file pki/apiserver.key --client-ca-file pki/ca.crt \
        --enable-bootstrap-token-auth --authorization-mode Node --enable-admission-plugins NodeRestriction
    kubectl config set-cluster test --insecure-skip-tls-verify=false --certificate-authority pki/ca.crt --embed-certs
    PORT=$(kubectl config view -o jsonpath='{.clusters[0].cluster.server}' | cut -d: -f3)
    in_background manager kube-controller-manager --kubeconfig kubeconfig --secure-port 0 --leader-elect=false \
        --controllers '*,bootstrapsigner' --cluster-signing-cert-file pki/ca.crt --cluster-signing-key-file pki/ca.key \
        --root-ca-file pki/ca.crt --service-account-private-key-file "$NVBUILD_KEY" --flex-volume-plugin-dir "$PWD/plugins"
    in_background scheduler kube-scheduler --kubeconfig kubeconfig --secure-port 0 --leader-elect=false
    for phase in "upload-config all" bootstrap-token; do
        # shellcheck disable=SC2086 # a phase may have two words
        kubeadm init phase $phase --config kubeadm.yaml --kubeconfig kubeconfig
    done
    # A patch, because the controller manager signs this map at the same time.
    kubectl -n kube-public get configmap cluster-info -o json | jq '{data: {kubeconfig: .data.kubeconfig}}' |
        sed "s/127.0.0.1:$PORT/$ENDPOINT/" >endpoint.json
    kubectl -n kube-public patch configmap cluster-info --type merge --patch-file endpoint.json
    JOIN="kubeadm join $ENDPOINT --token $token --discovery-token-ca-cert-hash sha256:$(openssl x509 -in pki/ca.crt -pubkey -noout |
        openssl pkey -pubin -outform DER | sha256sum | cut -c1-64)"
}

@test "the node image joins a control plane, and runs a pod with no pull" {
    needs_tool kube-controller-manager
    use_kubernetes
    make_container_image work example.org/work:1 /bin/busybox timeout 86400 /busybox sleep 86400
    make_package own-agent jq
    sed 's/^container_toolkit: .*/packages: [own-agent.deb]/; /pause:/a\  - work.tar' "$WORK/debian13.yaml" >node.yaml
    expect 0 "${AS_USER[@]}" nvbuild image node.yaml --kernel-flavor cloud
    never_said "every pod needs"
    start_control_plane
    mkdir seed
    printf '%s\n' "instance-id: test" "local-hostname: gpu-node" >seed/meta-data
    cat >seed/user-data <<END
#cloud-config
write_files:
  - path: /etc/cni/net.d/10-bridge.conflist
    content: '{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "ipam": {"type": "host-local", "subnet": "10.244.0.0/24"}}]}'
runcmd:
  - echo "found \$(cat /usr/share/own-agent), jq \$(jq -n 1), crictl \$(crictl)" >/dev/console
  - $JOIN >/dev/console 2>&1
END
    qemu-img create -q -f qcow2 -F qcow2 -b "$PWD"/out/*.qcow2 disk.qcow2 8G
    in_background qemu qemu-system-x86_64 -nodefaults -display none -no-reboot -machine q35 -cpu Nehalem -smp 2 -m 3072 \
        -bios /usr/share/ovmf/OVMF.fd -serial file:console -drive if=virtio,format=qcow2,cache=unsafe,file=disk.qcow2 \
        -drive if=virtio,driver=vvfat,readonly=on,label=CIDATA,dir=seed -device virtio-rng-pci \
        -device virtio-net-pci,netdev=net,romfile= -netdev "user,id=net,restrict=on,guestfwd=tcp:$ENDPOINT-cmd:busybox nc 127.0.0.1 $PORT"
    eventually kubectl get serviceaccount default
    kubectl run work --image example.org/work:1
    kubectl wait pod/work --for condition=Ready --timeout 900s || { tail -n 40 console qemu.log && kubectl describe pod,node && false; }
    expect 0 kubectl get pod/work node/gpu-node -o json
    json_is '.items | [.[0].spec.nodeName, .[0].status.podIP[:9], .[1].status.nodeInfo.containerRuntimeVersion[:15]] | join(" ")' \
        "gpu-node 10.244.0. containerd://2."
    expect 0 kubectl get events --field-selector involvedObject.name=work
    printed "already present on machine"
    lacks "$output" Pulling
    contains "$(cat console)" "found own-agent, jq 1, crictl stand-in" "This node has joined the cluster"
    lacks "$(cat console)" "[WARNING Container"
}
