# For Talos's imager. In the folder that holds this file:
#
#   mkdir {name}.talos && tar -xf {name}.talos.tar -C {name}.talos
#   docker run --rm -i -v "$PWD:/out" IMAGER - <{name}.talos-profile.yaml
#
# IMAGER is an imager built with the kernel that these modules are for.
arch: {arch}
platform: metal
secureboot: false
version: v{version}
input:
  systemExtensions:
    - ociPath: /out/{name}.talos
output:
  kind: installer
  outFormat: raw
