# Values for kured's Helm chart. docs/updates.md explains them.
#   helm install kured kubereboot/kured --namespace kube-system --values kured-values.yaml
configuration:
  rebootSentinel: /var/run/reboot-required
  period: 5m
  concurrency: 1
  # A node that the gate holds never gives the lock back, so no other node reboots.
  lockTtl: 0
  # Time for the alerts below to fire, if the node has come back with a fault.
  lockReleaseDelay: 20m
  drainTimeout: 1h
  # With an address here, no node reboots while one of these alerts is pending or firing.
  prometheusUrl: ""
  alertFilterRegexp: ^Nvbuild(DriverDown|NodeUnhealthy|NodeWaiting|RolledBack)$
  alertFilterMatchOnly: true
# A pod that could not start again after the reboot would keep the lock.
tolerations:
  - {operator: Exists, effect: NoSchedule}
