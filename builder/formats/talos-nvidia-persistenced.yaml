# Runs the daemons; then makes MIG instances, and keeps the CDI spec and the labels up to date.
name: nvidia-persistenced
container:
  entrypoint: /usr/local/bin/nvbuild-node
  args: [daemons]
  mounts:
    - {source: /dev, destination: /dev, type: bind, options: [rshared, rbind, rw]}
    - {source: /run, destination: /run, type: bind, options: [rshared, rbind, rw]}
    - {source: /usr/local, destination: /usr/local, type: bind, options: [rbind, ro]}
    # For glibc's loader.
    - {source: /usr/local/lib, destination: "/{loader_folder}", type: bind, options: [bind, ro]}
    - {source: /run, destination: /var/run, type: bind, options: [rshared, rbind, rw]}
    - source: /etc/kubernetes/node-feature-discovery/features.d
      destination: /etc/kubernetes/node-feature-discovery/features.d
      type: bind
      options: [bind, rw]
    # For the fabric manager and NVLSM.
    - {source: /var/cache/nvidia-fabricmanager, destination: /var/cache, type: bind, options: [bind, rw]}
    - {source: /usr/local/share, destination: /usr/share, type: bind, options: [bind, ro]}
    - {source: /var/log, destination: /var/log, type: bind, options: [bind, rw]}
depends:
  - path: /run/nvbuild/ready
restart: always
