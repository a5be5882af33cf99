# What --gpu knows before a driver is downloaded. The build then checks each id against that
# driver's own table. `since` is the first branch for a GPU, and `last` the last. `arch` marks a GPU
# that comes with only one kind of processor. `needs` has the components for its usual board; an instance
# type's own list replaces that, as where it has one GPU or the cloud manages the NVSwitches.
# `avoids_gsp` marks a type on which the cloud's own images turn that firmware off.
format: nvbuild-gpus
version: 2

generations:
  Kepler:
    ids: [0fc0-12ff]
    modules: proprietary
    last: 470
    models:
      k80: {id: 102d}
  Maxwell:
    ids: [1340-15ef, 1600-17ff]
    modules: proprietary
    last: 580
    models:
      m60: {id: 13f2}
      m10: {id: 13bd}
  Pascal:
    ids: [15f0-15ff, 1b00-1d7f]
    modules: proprietary
    last: 580
    models:
      p100: {id: 15f8}
      p40: {id: 1b38}
      p4: {id: 1bb3}
  Volta:
    ids: [1d80-1dff]
    modules: proprietary
    last: 580
    models:
      v100: {id: 1db1}
  Turing:
    ids: [1e00-1fff, 2180-21ff]
    models:
      t4: {id: 1eb8}
      t4g: {id: 1eb4, arch: aarch64}
  Ampere:
    ids: [2080-20ff, 2200-22ff, 2400-25ff]
    models:
      a100: {id: 20b0, needs: [fabric-manager]}
      a100-80g: {id: 20b2, needs: [fabric-manager]}
      a800: {id: 20f3, needs: [fabric-manager]}
      a100-pcie: {id: 20b5}
      a30: {id: 20b7}
      a40: {id: 2235}
      a10: {id: 2236}
      a10g: {id: 2237}
      a2: {id: 25b6}
  Hopper:
    ids: [2300-237f]
    since: 525
    models:
      h100: {id: 2330, needs: [fabric-manager]}
      h100-pcie: {id: 2331}
      h100-nvl: {id: 2321}
      h800: {id: 2324, needs: [fabric-manager]}
      h200: {id: 2335, since: 550, needs: [fabric-manager]}
      h200-nvl: {id: 233b, since: 550}
      h20: {id: 2329, since: 535, needs: [fabric-manager]}
      gh200: {id: 2342, since: 535, modules: open, arch: aarch64}
      gh200-144g: {id: 2348, since: 550, modules: open, arch: aarch64}
  Ada:
    ids: [2680-28ff]
    since: 525
    models:
      l4: {id: 27b8}
      l40: {id: 26b5}
      l40s: {id: 26b9, since: 535}
  Blackwell:
    ids: [2900-ffff]
    modules: open
    since: 570
    models:
      b200: {id: 2901, needs: [fabric-manager, nvlsm]}
      gb200: {id: 2941, arch: aarch64, needs: [imex]}
      b300: {id: 3182, since: 580, needs: [fabric-manager, nvlsm]}
      gb300: {id: 31c2, since: 580, arch: aarch64, needs: [imex]}
      gb10: {id: 2e12, since: 580, arch: aarch64}
      rtx-pro-6000: {id: 2bb5, since: 575}
      rtx-pro-4500: {id: 2c3a, since: 595}

# The first match counts, in lower case. Those with no `gpu` have none of NVIDIA's.
instances:
  # AWS
  - {types: '^p2\.', gpu: k80, arch: x86_64}
  - {types: '^p3(dn)?\.', gpu: v100, arch: x86_64}
  - {types: '^p4de?\.', gpu: a100, arch: x86_64}
  - {types: '^p5\.4xlarge$', gpu: h100, arch: x86_64, needs: []}
  - {types: '^p5\.', gpu: h100, arch: x86_64}
  - {types: '^p5en?\.', gpu: h200, arch: x86_64}
  - {types: '^p6-b200\.', gpu: b200, arch: x86_64}
  - {types: '^p6-b300\.', gpu: b300, arch: x86_64}
  - {types: '^p6e-gb200\.', gpu: gb200, arch: aarch64}
  - {types: '^p6e-gb300\.', gpu: gb300, arch: aarch64}
  - {types: '^g3s?\.', gpu: m60, arch: x86_64}
  - {types: '^g4dn\.', gpu: t4, arch: x86_64, avoids_gsp: true}
  - {types: '^g5\.', gpu: a10g, arch: x86_64, avoids_gsp: true}
  - {types: '^g5g\.', gpu: t4g, arch: aarch64, avoids_gsp: true}
  - {types: '^gr?6\.', gpu: l4, arch: x86_64}
  - {types: '^gr?6f\.', gpu: l4, arch: x86_64, vgpu: true}
  - {types: '^g6e\.', gpu: l40s, arch: x86_64}
  - {types: '^g7\.', gpu: rtx-pro-4500, arch: x86_64}
  - {types: '^g7f\.', gpu: rtx-pro-4500, arch: x86_64, vgpu: true}
  - {types: '^g7e\.', gpu: rtx-pro-6000, arch: x86_64}
  - {types: '^(g4ad|[a-fh-oq-z][a-z0-9-]*)\.([0-9]*x?large|nano|micro|small|medium|metal.*)$'}
  # Google Cloud. An n1 takes any of several GPUs, so name the model.
  - {types: '^a2-', gpu: a100, arch: x86_64, needs: []}
  - {types: '^a3-(high|mega|edge)gpu', gpu: h100, arch: x86_64, needs: []}
  - {types: '^a3-ultragpu', gpu: h200, arch: x86_64, needs: []}
  - {types: '^a4-', gpu: b200, arch: x86_64, needs: []}
  - {types: '^a4x-highgpu', gpu: gb200, arch: aarch64}
  - {types: '^a4x-maxgpu', gpu: gb300, arch: aarch64}
  - {types: '^g2-standard', gpu: l4, arch: x86_64}
  - {types: '^g4-standard-(6|12|24)$', gpu: rtx-pro-6000, arch: x86_64, vgpu: true}
  - {types: '^g4-standard', gpu: rtx-pro-6000, arch: x86_64}
  - {types: '^([cehmtz][0-9][ad]?|n[2-9][ad]?)-(standard|highmem|highcpu|micro|small|medium)'}
  # Azure
  - {types: '^standard_n(c[0-9]+r?s_v3|d40rs_v2)$', gpu: v100, arch: x86_64}
  - {types: '^standard_nc[0-9]+as_t4_v3$', gpu: t4, arch: x86_64}
  - {types: '^standard_n[cv][0-9]+adm?s_a10_v[45]$', gpu: a10, arch: x86_64, vgpu: true}
  - {types: '^standard_nc[0-9]+l?ds_xl_rtxpro6000bse_v6$', gpu: rtx-pro-6000, arch: x86_64, vgpu: true}
  - {types: '^standard_nc.*_a100_v4$', gpu: a100, arch: x86_64, needs: []}
  - {types: '^standard_nd(.*_a100_v4|96asr_v4)$', gpu: a100, arch: x86_64}
  - {types: '^standard_nc.*_h100_v5$', gpu: h100, arch: x86_64, needs: []}
  - {types: '^standard_nd.*_h100_v5$', gpu: h100, arch: x86_64}
  - {types: '^standard_nd.*_h200_v5$', gpu: h200, arch: x86_64}
  - {types: '^standard_nd.*_gb200_v6$', gpu: gb200, arch: aarch64}
  - {types: '^standard_nd.*_gb300_v6$', gpu: gb300, arch: aarch64}
  - {types: '^standard_[a-m]'}
