# Edits that let a driver compile against newer kernels. Each is made only if all of `when` holds.
format: nvbuild-fixes
version: 1

fixes:
  # The argument names BARs to leave alone. It reached 6.1 and 6.12 through stable updates.
  - id: pci-resize-resource
    summary: pass the fourth argument that pci_resize_resource() has in this kernel
    drivers: ['>=530']
    when:
      - kernel_file: include/linux/pci.h
        matches: 'pci_resize_resource ?\([^,)]*,[^,)]*,[^,)]*,[^,)]*\)'
      - driver_file: nvidia/nv-pci.c
        matches: 'pci_resize_resource\(pci_dev, NV_GPU_BAR1, requested_size\)'
      - driver_file: nvidia/nv-pci.c
        lacks: 'pci_resize_resource ?\([^,)]*,[^,)]*,[^,)]*,[^,)]*\)'
    edits:
      - file: nvidia/nv-pci.c
        find: pci_resize_resource(pci_dev, NV_GPU_BAR1, requested_size)
        replace: pci_resize_resource(pci_dev, NV_GPU_BAR1, requested_size, 0)

  # arm64's virt_to_pfn() became a function in 6.5, and from GCC 14 on the mismatch is an error.
  - id: arm64-virt-addr-valid
    summary: pass virt_addr_valid() the pointer that it takes on arm64
    drivers: ['>=530']
    when:
      - kernel_file: .config
        matches: 'CONFIG_ARM64=y'
      - kernel_file: arch/arm64/include/asm/memory.h
        matches: 'virt_to_pfn ?\(const void \*'
      - driver_file: nvidia/nv-vtophys.c
        matches: 'virt_addr_valid\(address\)'
    edits:
      - file: nvidia/nv-vtophys.c
        find: virt_addr_valid(address)
        replace: virt_addr_valid((void *)address)
