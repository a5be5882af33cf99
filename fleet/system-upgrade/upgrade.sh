#!/bin/sh
# The two steps of plan.yaml. The reboot ends the pod, and the Job then runs both again, so each may be repeated.
# Usage: upgrade.sh prepare|finish
set -eu
: "${DRIVER_SHA256:?build the image with --build-arg SHA256}" "${READY_SECONDS:=900}"

agent() { chroot /host nvbuild-node "$@"; }
status_has() { agent status --json | grep -Eq "\"($1)\": *(true|\\{)"; }
stop() { echo "upgrade.sh: $*" >&2 && exit 1; }

prepare() {
    agent update /proc/self/fd/0 "$DRIVER_SHA256" <"$(dirname "$0")/driver.tar.zst"
    ! status_has rolled_back || stop "this node has rolled the driver back, so no other node gets it"
}

finish() {
    note=/host/var/tmp/nvbuild-rebooted-for plan=$SYSTEM_UPGRADE_PLAN_LATEST_HASH
    boot=$(cat /host/proc/sys/kernel/random/boot_id)
    if status_has 'update|update_waits'; then
        if grep -qs "^$plan " $note && ! grep -q " $boot\$" $note; then
            stop "the update still waits after a reboot; see \`nvbuild-node status\` on the node"
        fi
        echo "$plan $boot" >$note
        chroot /host systemctl reboot
        # The Job must not succeed before the node is back.
        sleep "$READY_SECONDS"
        stop "the node has not rebooted"
    fi
    agent retry --attempts 1000 --deadline "$READY_SECONDS" -- /usr/bin/nvbuild-node status || stop "the node is not ready"
    rm -f $note
}

case ${1:-} in
prepare | finish) "$1" ;;
*) stop "expected prepare or finish" ;;
esac
