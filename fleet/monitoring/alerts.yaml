# Alerts on the metrics of nvbuild-node, for Prometheus's rule_files. In a PrometheusRule, this is the `spec`.
groups:
  - name: nvbuild
    rules:
      - alert: NvbuildDriverDown
        expr: nvbuild_state{state="down"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The NVIDIA driver is down on {{ $labels.instance }}. Run `nvbuild-node doctor` there.
      - alert: NvbuildNodeUnhealthy
        expr: nvbuild_state{state="unhealthy"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A GPU of {{ $labels.instance }} is at fault. `nvbuild-node status` says what to do.
      - alert: NvbuildNodeWaiting
        expr: nvbuild_state{state="waiting"} == 1
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: The fabric or the MIG instances of {{ $labels.instance }} do not come up.
      - alert: NvbuildPowerSettingNotInEffect
        expr: nvbuild_findings{check="power"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A power limit or clock is not in effect on {{ $labels.instance }}.
      - alert: NvbuildNextBootHasNoDriver
        expr: nvbuild_next_boot_info{version=""} and on (instance) nvbuild_gpus_on_bus > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A reboot would leave {{ $labels.instance }} in {{ $labels.kernel }}, which has no driver.
      - alert: NvbuildUpdateWaiting
        expr: nvbuild_update_waiting == 1
        for: 3d
        labels: {severity: warning}
        annotations:
          summary: An update has waited three days for a reboot of {{ $labels.instance }}.
      - alert: NvbuildRolledBack
        expr: nvbuild_rolled_back == 1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: A rollback keeps {{ $labels.instance }} from its newest driver.
      - alert: NvbuildKernelHeld
        # "any" is the standing exclusion of a dnf 5 node, which cannot tell whether a kernel is on offer.
        expr: time() - nvbuild_kernel_held_since_seconds{kernel!="any"} > 3 * 86400
        labels: {severity: warning}
        annotations:
          summary: The kernel {{ $labels.kernel }} is kept back on {{ $labels.instance }}. Build its modules.
      - alert: NvbuildBranchEnding
        expr: min by (branch) (nvbuild_branch_end_of_life_seconds) - time() < 60 * 86400
        labels: {severity: info}
        annotations:
          summary: NVIDIA's support of branch {{ $labels.branch }} ends within 60 days, or has ended.
      - alert: NvbuildMetricsStale
        expr: time() - nvbuild_check_time_seconds > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The agent on {{ $labels.instance }} no longer reports. See `systemctl status nvidia-ready`.
      - alert: NvbuildMetricsMissing
        expr: >-
          last_over_time(nvbuild_check_time_seconds[1d]) and on (instance) up == 1
          unless on (instance) nvbuild_check_time_seconds
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: node_exporter on {{ $labels.instance }} has lost nvbuild.prom, or cannot read it.
