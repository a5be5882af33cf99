#!/bin/sh
# Prints the C source that compiles the given files into nvbuild.
set -eu

echo '#include "builtin/builtin.h"'
index=0
for file; do
    printf 'static const char file_%d[] = ""\n' "$index"
    od -An -v -to1 "$file" | sed 's/ /\\/g; s/.*/"&"/'
    echo ';'
    index=$((index + 1))
done

echo 'const struct builtin_file builtin_files[] = {'
index=0
for file; do
    printf '    {"%s", file_%d, sizeof(file_%d) - 1},\n' "$file" "$index" "$index"
    index=$((index + 1))
done
echo '    {0},'
echo '};'
