# A Plan for system-upgrade-controller. Set the two images, and for each rollout the version, which is their tag.
apiVersion: upgrade.cattle.io/v1
kind: Plan
metadata:
  name: nvbuild
  namespace: system-upgrade
spec:
  version: 580.178.04-1
  concurrency: 1
  serviceAccountName: system-upgrade
  # Set this label yourself. One that goes with the driver would take a failed node out of the Plan, and the next would follow.
  nodeSelector:
    matchLabels: {nvbuild-upgrade: enabled}
  tolerations:
    - {operator: Exists, effect: NoSchedule}
  # For the drain, the reboot and the wait. A Job that fails keeps its turn, so the rollout stops.
  jobActiveDeadlineSecs: 7200
  prepare:
    image: registry.example.org/nvbuild-upgrade
    args: [prepare]
    securityContext: {privileged: true}
  drain:
    ignoreDaemonSets: true
    deleteEmptydirData: true
  upgrade:
    image: registry.example.org/nvbuild-upgrade
    args: [finish]
