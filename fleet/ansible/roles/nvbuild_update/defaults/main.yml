# A tarball on the controller. Its hash is by default the one in the SHA256SUMS beside it.
nvbuild_tarball: ""
nvbuild_sha256: >-
  {{ lookup('file', (nvbuild_tarball | dirname, 'SHA256SUMS') | path_join)
     | regex_findall('(?m)^([0-9a-f]{64}) [ *]' ~ (nvbuild_tarball | basename | regex_escape) ~ '\r?$') | join }}

# Or packages to bring up to date, such as [nvbuild-nvidia-580-open]. With neither, it finishes what already waits.
nvbuild_packages: []

# The controller runs kubectl, unless nvbuild_drain is false.
nvbuild_drain: true
nvbuild_node_name: "{{ inventory_hostname }}"
nvbuild_kubectl: [kubectl]
nvbuild_drain_options: [--ignore-daemonsets, --delete-emptydir-data, --timeout=1h]

# In seconds: until the node answers after its reboot, and then until it is ready.
nvbuild_reboot_timeout: 1200
nvbuild_ready_timeout: 900
