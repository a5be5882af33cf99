# Installs the driver on the Ubuntu nodes of GKE pools that have gpu-driver-version=disabled, and runs its daemons.
# Put the artifact where the nodes can download it, and set URL below.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nvbuild-driver
  # GKE admits pods of a critical priority class here without a quota.
  namespace: kube-system
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: nvbuild-driver}
  # A new driver replaces the libraries under running jobs, so drain a node before you delete its pod.
  updateStrategy: {type: OnDelete}
  template:
    metadata:
      labels: {app.kubernetes.io/name: nvbuild-driver}
    spec:
      priorityClassName: system-node-critical
      automountServiceAccountToken: false
      hostNetwork: true
      hostPID: true
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: cloud.google.com/gke-accelerator, operator: Exists}
                  - {key: cloud.google.com/gke-os-distribution, operator: In, values: [ubuntu]}
                  - {key: cloud.google.com/gke-gpu-driver-version, operator: NotIn, values: [default, latest]}
      tolerations:
        - {operator: Exists}
      containers:
        - name: driver
          # Only its chroot is used; curl, tar and zstd are the node's.
          image: docker.io/library/busybox:1.37
          securityContext:
            privileged: true
          env:
            - {name: URL, value: "https://example.org/{name}.gke.tar.zst"}
            - {name: SHA256, value: "{sha256}"}
          command: [chroot, /host, /bin/sh, -ec]
          args:
            - |
              tree=/home/kubernetes/bin/nvidia
              if ! grep -qsx "$SHA256" $tree/.installed; then
                mkdir -p $tree
                curl -fsSL --retry 5 --retry-all-errors -o $tree.download "$URL"
                echo "$SHA256  $tree.download" | sha256sum -c
                rm -f $tree/.installed
                tar --zstd -xf $tree.download -C $tree --strip-components=4
                rm $tree.download
                echo "$SHA256" >$tree/.installed
              fi
              $tree/bin/nvbuild-node start --no-health
              exec $tree/bin/nvbuild-node daemons
          readinessProbe:
            exec: {command: [chroot, /host, /home/kubernetes/bin/nvidia/bin/nvbuild-node, status]}
            periodSeconds: 60
            timeoutSeconds: 100
          volumeMounts:
            - {name: host, mountPath: /host, mountPropagation: HostToContainer}
      volumes:
        - {name: host, hostPath: {path: /, type: Directory}}
