# What can ride with the driver. docs/architecture.md explains the keys. The daemons start in this order.
# The driver catalog says where to get those that are not in NVIDIA's redist index for the driver.
format: nvbuild-components
version: 1

components:
  - name: nvlsm
    title: NVLink subnet manager (NVLSM)
    label: nvlsm
    files:
      - {from: sbin/, role: tool}
      - {from: lib/, role: library}
      - {from: share/, role: data}
      - {from: LICENSE, role: license, to: nvlsm.LICENSE}
      - {from: third-party-notices.txt, role: license, to: nvlsm.notices}
    program: nvlsm
    also_runs: [libgrpc_mgr.so]
    daemons:
      - unit: nvidia-nvlsm.service
        runs_with: bridge
        start: holds
        config: ['{share}/nvidia/nvlsm/nvlsm.conf']
        arguments: [--config, '{config}', --guid, '{port}', --pid_file, /var/run/nvidia-fabricmanager/nvlsm.pid, --log_file, stdout]
        ready_at: var/run/nvidia-fabricmanager/fm_sm_ipc.socket
        packaged_at: opt/nvidia/nvlsm/sbin/nvlsm

  - name: fabric-manager
    title: fabric manager
    label: fabric
    redist: fabricmanager
    files:
      - {from: bin/, role: tool}
      - {from: lib/, role: library}
      - {from: etc/, role: data, to: nvidia/nvswitch/}
      - {from: share/, role: data}
      - {from: LICENSE, role: license, to: fabric-manager.LICENSE}
      # NVIDIA's package, from driver 620 on.
      - {from: usr/bin/nv-fabricmanager, role: tool, to: nv-fabricmanager}
      - {from: usr/bin/nvswitch-audit, role: tool, to: nvswitch-audit}
      - {from: usr/lib64/, role: library}
      - {from: usr/share/nvidia/, role: data, to: nvidia/}
      - {from: usr/share/licenses/nvidia-fabricmanager-direct/, role: license, to: fabric-manager.}
      - {from: usr/share/doc/nvidia-fabricmanager-direct/third-party-notices.txt, role: license, to: fabric-manager.notices}
    program: nv-fabricmanager
    also_runs: [libnvidia-fmdrv.so]
    daemons:
      - unit: nvidia-fabricmanager.service
        runs_with: nvswitch
        start: holds
        config:
          - '{share}/nvidia/nvswitch/fabricmanager.cfg'
          - DAEMONIZE=1
          - 'TOPOLOGY_FILE_PATH={share}/nvidia/nvswitch'
          - STATE_FILE_NAME=/var/run/fabricmanager.state
          - DATABASE_PATH=/var/run
        arguments: [-c, '{config}', -g, '{port}']

  - name: imex
    title: IMEX daemon
    label: imex
    redist: imex
    files:
      - {from: usr/bin/, role: tool}
      - {from: etc/nvidia-imex/, role: data, to: nvidia/imex/}
      - {from: LICENSE, role: license, to: imex.LICENSE}
      - {from: usr/share/licenses/nvidia-imex-direct/, role: license, to: imex.}
      - {from: usr/share/doc/third-party-notices.txt, role: license, to: imex.notices}
      - {from: usr/share/doc/nvidia-imex-direct/third-party-notices.txt, role: license, to: imex.notices}
    program: nvidia-imex
    also_runs: [nvidia-imex-ctl, libnvidia-imex.so]
    runtime: [openssl]
    daemons:
      - unit: nvidia-imex.service
        runs_with: rack
        start: manual

  - name: container-toolkit
    title: container toolkit
    label: toolkit
    cpe: nvidia_container_toolkit
    package: nvidia-container-toolkit-base_
    files:
      - {from: usr/bin/, role: tool}
      - {from: usr/share/doc/nvidia-container-toolkit-base/copyright, role: license, to: container-toolkit.LICENSE}
    program: nvidia-ctk
    also_runs: [nvidia-cdi-hook, nvidia-container-runtime]
    # The GPU Operator brings its own, and GKE's device plugin uses none.
    not_in: [operator, gke]

  - name: gridd
    title: vGPU license daemon
    edition: grid
    program: nvidia-gridd
    daemons:
      - {unit: nvidia-gridd.service, runs_with: gpu, start: free}
      - {unit: nvidia-topologyd.service, program: nvidia-topologyd, runs_with: gpu, start: free}
    # They have no place for the node's license files.
    not_in: [operator, talos, gke]
