#!/bin/sh
# For `nvbuild test --script`, while the GPUs answer: each of the agent's commands, and its floor. floors.py reads the report.
modules=/usr/lib/modules/$(uname -r)/updates/nvidia
mkdir /run/times

# A command that fails, as one does that an earlier agent lacks, gets no time.
note() { # NAME COMMAND...
    file=/run/times/$1 began=$(date +%s%N)
    shift
    "$@" >/dev/null 2>&1 && echo $((($(date +%s%N) - began) / 1000000)) >>"$file"
}

load() { insmod "$modules"/nvidia.ko* && insmod "$modules"/nvidia-uvm.ko* && insmod "$modules"/nvidia-modeset.ko* && nvidia-smi; }

systemctl stop nvidia-ready.timer
for _ in 1 2 3; do
    note nvidia-smi nvidia-smi -q
    for command in status health doctor metrics refresh; do note $command nvbuild-node $command; done
    note gate nvbuild-node gate kubelet.service
done
systemctl stop kubelet nvidia-persistenced nvidia-start
for _ in 1 2 3; do
    note stop nvbuild-node stop
    note insmod load
    note rmmod rmmod nvidia_modeset nvidia_uvm nvidia
    note start nvbuild-node start
done
for file in /run/times/*; do report pass "Milliseconds of ${file##*/}" "$(cat "$file")"; done
