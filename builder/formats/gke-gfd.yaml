# gpu-feature-discovery on GKE, with the driver in /home/kubernetes/bin/nvidia. It publishes its
# labels as a NodeFeature, so Node Feature Discovery must be installed.
apiVersion: v1
kind: Namespace
metadata:
  name: gpu-feature-discovery
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
# Outside kube-system, GKE admits pods of a critical priority class only under a quota that names it.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: critical-pods
  namespace: gpu-feature-discovery
spec:
  hard:
    pods: "5000"
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-node-critical]}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gpu-feature-discovery
  namespace: gpu-feature-discovery
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gpu-feature-discovery
  namespace: gpu-feature-discovery
rules:
  - {apiGroups: [nfd.k8s-sigs.io], resources: [nodefeatures], verbs: [get, list, watch, create, update]}
  - {apiGroups: [""], resources: [pods], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gpu-feature-discovery
  namespace: gpu-feature-discovery
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: gpu-feature-discovery}
subjects:
  - {kind: ServiceAccount, name: gpu-feature-discovery, namespace: gpu-feature-discovery}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gpu-feature-discovery
  namespace: gpu-feature-discovery
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: gpu-feature-discovery}
  template:
    metadata:
      labels: {app.kubernetes.io/name: gpu-feature-discovery}
    spec:
      serviceAccountName: gpu-feature-discovery
      priorityClassName: system-node-critical
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: cloud.google.com/gke-accelerator, operator: Exists}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: gpu-feature-discovery
          image: nvcr.io/nvidia/k8s-device-plugin:v0.20.0
          command: [/usr/bin/gpu-feature-discovery]
          securityContext:
            privileged: true
          env:
            # No NVIDIA runtime brings NVML into the container on GKE.
            - {name: LD_LIBRARY_PATH, value: /usr/local/nvidia/lib64}
            - {name: DEVICE_DISCOVERY_STRATEGY, value: nvml}
            - {name: MIG_STRATEGY, value: none}
            - {name: GFD_USE_NODE_FEATURE_API, value: "true"}
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          volumeMounts:
            - {name: driver, mountPath: /usr/local/nvidia, readOnly: true}
            - {name: sys, mountPath: /sys, readOnly: true}
      volumes:
        - {name: driver, hostPath: {path: /home/kubernetes/bin/nvidia, type: Directory}}
        - {name: sys, hostPath: {path: /sys, type: Directory}}
