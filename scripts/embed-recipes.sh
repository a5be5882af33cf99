#!/bin/sh
# Prints the C source that compiles the given recipe files into nvbuild.
set -eu

echo '#include "recipe/builtin.h"'
index=0
for file; do
    printf 'static const unsigned char file_%d[] = {\n' "$index"
    od -An -v -tu1 "$file" | sed 's/[0-9][0-9]*/&,/g'
    echo '0};'
    index=$((index + 1))
done

echo 'const struct builtin_recipe builtin_recipes[] = {'
index=0
for file; do
    printf '    {"%s", (const char *)file_%d},\n' "$file" "$index"
    index=$((index + 1))
done
echo '    {0},'
echo '};'
