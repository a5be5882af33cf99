# Talos lets no service load modules. This one fails until Talos has, and then makes the device
# nodes, the CDI spec and the labels.
name: nvidia-start
container:
  entrypoint: /usr/local/bin/nvbuild-node
  args: [start, --no-health]
  environment: [LD_LIBRARY_PATH=/usr/local/lib]
  mounts:
    - {source: /dev, destination: /dev, type: bind, options: [rshared, rbind, rw]}
    - {source: /run, destination: /run, type: bind, options: [rshared, rbind, rw]}
    - {source: /usr/local, destination: /usr/local, type: bind, options: [rbind, ro]}
    # For glibc's loader.
    - {source: /usr/local/lib, destination: "/{loader_folder}", type: bind, options: [bind, ro]}
    - source: /etc/kubernetes/node-feature-discovery/features.d
      destination: /etc/kubernetes/node-feature-discovery/features.d
      type: bind
      options: [bind, rw]
depends:
  - service: udevd
  # By then /etc/kubernetes is writable.
  - service: cri
restart: untilSuccess
