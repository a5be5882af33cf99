# talosctl patch machineconfig --patch @THIS_FILE
machine:
  kernel:
    modules:{modules}
