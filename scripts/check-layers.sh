#!/bin/sh
# Checks that includes point down, and that none run in a circle.
set -eu
cd "$(dirname "$0")/../src"

# A folder may include itself, the rows above its own, and these interfaces, which include only base/ and protocol/.
# node/, nvml/ and wrapper/ are programs of their own: they include only those two, and node/ also installer/ and document/.
interfaces='format/format.h distro/distro.h component/component.h'
layers='base
protocol
builtin crypto document patch
installer
archive net sandbox
disk
cache oci
lock
artifact recipe
component distro
catalog import
buildroot compile pack resolve verify vm
fleet repository
format image
engine
cli'

includes() { grep -rn '^#include "' -- */; }

includes | awk -F'[:"]' -v layers="$(echo "$layers" | tr '\n' ,)" -v interfaces=" $interfaces " '
    BEGIN {
        for (row = split(layers, rows, ","); row > 0; row--)
            for (count = split(rows[row], names, " "); count > 0; count--)
                level[names[count]] = row
    }
    {
        from = $1; sub("/.*", "", from)
        to = $4; sub("/.*", "", to)
        if (to == "base" || to == "protocol" && from != "base" || from == "node" && (to == "installer" || to == "document"))
            next
        if (index(interfaces, " " $1 " ") || from == "node" || from == "nvml" || from == "wrapper" || from == "base")
            allowed = to == from && !index(interfaces, " " $1 " ")
        else
            allowed = index(interfaces, " " $4 " ") || from in level && to in level && (from == to || level[to] < level[from])
        if (!allowed) {
            printf "src/%s:%s: it may not include %s\n", $1, $2, $4
            failed = 1
        }
    }
    END { exit failed }'

if grep -rniE 'nvidia|gpu|cuda' base; then
    echo "src/base/ is general code, and may not know of the driver" >&2
    exit 1
fi

# A header and its source count as one. tsort names the members of each circle, and fails.
includes | sed -E 's/\.[ch]:[0-9]+:#include "/ /; s/\.h"$//' | tsort >/dev/null
