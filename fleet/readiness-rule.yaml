# For the Node Readiness Controller: no new pod goes to a GPU node unless its GPUs work. docs/fleet.md has the steps.
apiVersion: readiness.node.x-k8s.io/v1alpha1
kind: NodeReadinessRule
metadata:
  name: nvbuild-gpus
spec:
  conditions:
    - {type: AcceleratedHardwareReady, requiredStatus: "True"}
  taint: {key: readiness.k8s.io/gpus, value: pending, effect: NoSchedule}
  enforcementMode: continuous
  # Unlike gpu.present, this label stays when the GPUs fail.
  nodeSelector:
    matchExpressions:
      - {key: nvidia.com/nvbuild.state, operator: Exists}
