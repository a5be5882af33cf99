version: v1alpha1
metadata:
  name: nvidia-driver
  version: "{version}"
  author: nvbuild
  description: "NVIDIA's driver: {modules} modules for {kernel}, firmware, libraries and tools"
  compatibility:
    talos:
      version: "{range}"
