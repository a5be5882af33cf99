format: nvbuild-os
version: 2

id: talos
name: Talos
kind: tree
mock_only: true
artifact: talos

no_headers: |-
  Talos publishes no kernel headers, and its kernel trusts only the key of its own build.
  Build that kernel (the kernel-build stage of siderolabs/pkgs), and pass its /src as --kernel-tree DIR.
  The nodes must then boot that kernel, or turn signature checks off. docs/sysext.md has the route.

architectures: [x86_64, aarch64]

# For the other formats; an extension's layout follows from the version of Talos.
layout:
  libraries: usr/local/lib
  modules: usr/lib/modules
  firmware: usr/lib/firmware

releases:
  - version: 1.13.0
    also: '^1\.([5-9]|[1-9][0-9])(\.[0-9]+)?$'
    kernels: ['-talos$']
    ships: [6.6, 6.12, 6.18]
