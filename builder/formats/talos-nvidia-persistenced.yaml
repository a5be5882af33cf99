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
    # For the fabric manager.
    - {source: /usr/local/share, destination: /usr/share, type: bind, options: [bind, ro]}
    - {source: /var/log, destination: /var/log, type: bind, options: [bind, rw]}
depends:
  - path: /run/nvbuild/ready
restart: always
