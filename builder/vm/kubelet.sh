#!/bin/sh
# Notes what a kubelet would have found as it started.
{
    echo "arguments: $*"
    ls -d /sys/module/nvidia* /dev/nvidia* /run/cdi/* /run/nvidia-persistenced/socket 2>/dev/null
} >/run/kubelet-saw
exit 0
