# Updates one node at a time, and stops at the first that does not come back. docs/updates.md has the variables.
#   ansible-playbook -i inventory rollout.yml -e nvbuild_tarball=$PWD/out/NAME.tar.zst
- name: Roll out an NVIDIA driver
  hosts: gpu
  become: true
  gather_facts: false
  serial: 1
  max_fail_percentage: 0
  roles: [nvbuild_update]
