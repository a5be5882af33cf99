#!/bin/sh
# Stands at /sbin/modinfo for extra modules, whose scripts ask there for the installed driver.
field=
while [ $# -gt 1 ]; do
    case $1 in
    -F | --field) field=$2 && shift ;;
    -k | --set-version | -b | --basedir) shift ;;
    -n | --filename) field=filename ;;
    esac
    shift
done
module=/build/$(echo "$1" | tr _ -).ko
[ -f "$module" ] || module=$1
[ -f "$module" ] || exit 1
if [ "$field" = filename ]; then
    echo "$module"
else
    tr '\0' '\n' <"$module" | sed -n "s/^${field:-version}=//p" | head -n 1
fi
