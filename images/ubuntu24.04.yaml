# A Kubernetes GPU node: nvbuild image images/ubuntu24.04.yaml
format: nvbuild-image
version: 1

build: # as in a --config file; a flag goes first
  os: ubuntu:24.04
  kernel: 6.8
  driver: 580

kubernetes:
  version: 1.34.3
crictl:
  version: 1.34.0

# The upstream release. Kubernetes has deprecated the 1.7 that the OS has.
containerd:
  version: 2.2.1

# Preloaded. The build warns if the pause image is not the one that kubeadm wants.
images:
  - registry.k8s.io/pause:3.10.1

# NVIDIA's container toolkit, from its own repository. docs/kubernetes.md says what pods need without it.
container_toolkit: true
