- name: Note whether the driver changes, or only the kernel
  ansible.builtin.set_fact:
    nvbuild_driver_changes: >-
      {{ nvbuild_status.update is not none or
         nvbuild_status.next_boot.driver | default(nvbuild_status.installed.version) != nvbuild_status.installed.version }}

- name: Cordon the node
  when: nvbuild_drain | bool
  ansible.builtin.command:
    argv: "{{ nvbuild_kubectl + ['cordon', nvbuild_node_name] }}"
  delegate_to: localhost
  become: false
  register: nvbuild_cordon
  changed_when: "'already cordoned' not in nvbuild_cordon.stdout"

- name: Drain the node
  when: nvbuild_drain | bool
  ansible.builtin.command:
    argv: "{{ nvbuild_kubectl + ['drain', nvbuild_node_name] + nvbuild_drain_options }}"
  delegate_to: localhost
  become: false

- name: Boot the update
  ansible.builtin.import_tasks: reboot.yml

- name: Note how that went
  ansible.builtin.set_fact:
    nvbuild_outcome: "{{ nvbuild_status }}"

- name: Go back to the earlier driver
  when: not nvbuild_outcome.ready and nvbuild_driver_changes | bool and not ansible_check_mode
  block:
    - name: Run nvbuild-node rollback
      ansible.builtin.command:
        argv: [nvbuild-node, rollback]
    - name: Boot the earlier driver
      ansible.builtin.import_tasks: reboot.yml

# A node that somebody else had cordoned stays so.
- name: Uncordon the node
  when: nvbuild_cordon is changed and nvbuild_status.ready
  ansible.builtin.command:
    argv: "{{ nvbuild_kubectl + ['uncordon', nvbuild_node_name] }}"
  delegate_to: localhost
  become: false

- name: Stop unless the update runs
  ansible.builtin.assert:
    that: ansible_check_mode or (nvbuild_outcome.ready and not nvbuild_outcome.update_waits | default(false))
    fail_msg: >-
      The update {{ "still waits after a reboot" if nvbuild_outcome.ready else "left the node " ~ nvbuild_outcome.state }}:
      {{ nvbuild_outcome.findings | map(attribute="problem") | join("; ") }}.
      The node now has {{ nvbuild_status.installed.version }}, and is {{ nvbuild_status.state }}.
    quiet: true
