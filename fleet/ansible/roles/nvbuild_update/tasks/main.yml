- name: Install the tarball beside the driver in use
  when: nvbuild_tarball | length > 0
  block:
    - name: Make a directory for the tarball
      ansible.builtin.file: {path: /var/cache/nvbuild-update, state: directory, mode: "0700"}
    - name: Copy the tarball
      ansible.builtin.copy: {src: "{{ nvbuild_tarball }}", dest: /var/cache/nvbuild-update/driver.tar.zst, mode: "0600"}
    - name: Run nvbuild-node update
      ansible.builtin.command:
        argv: [nvbuild-node, update, /var/cache/nvbuild-update/driver.tar.zst, "{{ nvbuild_sha256 }}", --json]
      register: nvbuild_update
      changed_when: (nvbuild_update.stdout | default("{}", true) | from_json).changed | default(true)

- name: Install the packages beside the driver in use
  when: nvbuild_packages | length > 0
  block:
    - name: Find the package manager
      ansible.builtin.setup: {gather_subset: ["!all", "!min", pkg_mgr]}
    - name: Read apt's lists
      ansible.builtin.apt: {update_cache: true}
      when: ansible_facts.pkg_mgr == "apt"
      changed_when: false
    - name: Upgrade the packages
      ansible.builtin.package: {name: "{{ nvbuild_packages }}", state: latest}

- name: Read the node's status
  ansible.builtin.import_tasks: status.yml

- name: Stop at a node that has rolled the update back
  ansible.builtin.assert:
    that: not nvbuild_status.rolled_back
    fail_msg: Roll out a newer build, or run `nvbuild-node rollback --undo` on this node.
    quiet: true

- name: Finish the update
  when: nvbuild_status.update_waits | default(nvbuild_status.update is not none) or nvbuild_status.action | default("") == "restart"
  ansible.builtin.include_tasks: finish.yml

- name: Stop at a node that is not ready
  ansible.builtin.assert:
    that: nvbuild_status.ready or ansible_check_mode
    fail_msg: "{{ nvbuild_status.findings | map(attribute='problem') | join('; ') }}"
    quiet: true
