#!/bin/sh
# Fills in a manual page's @COMMANDS@ and @OPTIONS@ from the program's --help.
# Usage: make-man.sh TEMPLATE PROGRAM
set -eu
program=$2
# One line for each option.
export COLUMNS=1000
commands=$("$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')

# shellcheck disable=SC2016 # the backquotes are those of --help
roff() { sed -e 's/-/\\-/g' -e 's/`\([^`]*\)`/\\fB\1\\fR/g' -e 's/^\./\\\&./' -e 's/^@/./'; }

list_commands() {
    for command in $commands; do
        "$program" "$command" --help | awk '
            NR == 1 { sub("Usage: nvbuild ", ""); sub(" .options.", ""); print "@TP\n@B \"" $0 "\"" }
            NR == 2 { print $0 "\nOptions:" }
            /^  .... *--/ { sub("^  ....", ""); names = names (names ? ", " : "") $1 }
            /^  \$ / { example = substr($0, 5) }
            END { print names ".\n@IP\nExample:\n`" example "`" }'
    done | roff
}

list_options() {
    for command in $commands; do "$program" "$command" --help; done | awk '
        /^  .... *--/ && !seen[$0]++ {
            usage = substr($0, 3, 28); gsub("^ +| +$", "", usage); gsub("  +", " ", usage)
            print "@TP\n@B \"" usage "\"\n" substr($0, 32)
        }' | roff
}

while IFS= read -r line; do
    case $line in
    @COMMANDS@) list_commands ;;
    @OPTIONS@) list_options ;;
    .TH*) echo "$line \"$("$program" --version)\"" ;;
    *) printf '%s\n' "$line" ;;
    esac
done <"$1"
