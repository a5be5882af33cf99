- name: Reboot
  ansible.builtin.reboot: {reboot_timeout: "{{ nvbuild_reboot_timeout }}"}

- name: Wait until the node is ready
  ansible.builtin.command:
    argv: [nvbuild-node, retry, --attempts, "1000", --deadline, "{{ nvbuild_ready_timeout }}", --, nvbuild-node, status]
  changed_when: false
  failed_when: false

- name: Read the node's status
  ansible.builtin.import_tasks: status.yml
