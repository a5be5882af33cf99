# `status` exits 1 for a node that is not ready, and prints its JSON all the same.
- name: Run nvbuild-node status
  ansible.builtin.command:
    argv: [nvbuild-node, status, --json]
  register: nvbuild_answer
  check_mode: false
  changed_when: false
  failed_when: '"installed" not in nvbuild_answer.stdout | default("") or nvbuild_answer.rc > 1'

- name: Keep the status
  ansible.builtin.set_fact:
    nvbuild_status: "{{ nvbuild_answer.stdout | from_json }}"
