# Completion for nvbuild. It reads --help, so that it fits the installed version.
# shellcheck shell=bash

_nvbuild_words() { # PROGRAM COMMAND PREVIOUS CURRENT
    local -x COLUMNS=1000
    case $3 in
    --kernel) echo latest ;;
    --driver) echo lts production latest ;;
    --modules) echo open proprietary both ;;
    --profile) echo compute full ;;
    --format | --with) "$1" --help | sed -n "s/^ *$3 [A-Z]* *\([^(]*\) (.*/\1/p" | tr -d , ;;
    --arch) echo x86_64 aarch64 ;;
    --sandbox) echo auto bubblewrap chroot ;;
    --as) echo cloud-init ignition text markdown html kernels ;;
    --os) "$1" list os | sed -n 's/:.*//p' ;;
    *)
        if [[ $4 == -* ]]; then
            "$1" "$2" --help | sed -n 's/^  ....\(--[a-z-]*\).*/\1/p'
        elif [ "$COMP_CWORD" -eq 1 ] || [ "$3" = help ]; then
            [ "$COMP_CWORD" -ne 1 ] || echo help version
            "$1" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'
        elif [ "$3" = "$2" ]; then
            "$1" "$2" --help | sed -n '1s/.* \([a-z]*|[a-z|]*\) .*/\1/p' | tr '|' ' '
        fi
        ;;
    esac 2>/dev/null
}

_nvbuild() {
    local command=${COMP_WORDS[1]} current=${COMP_WORDS[COMP_CWORD]}
    [[ $command == [a-z]* && $COMP_CWORD -gt 1 ]] || command=build
    mapfile -t COMPREPLY < <(compgen -W "$(_nvbuild_words "${COMP_WORDS[0]}" "$command" "${COMP_WORDS[COMP_CWORD - 1]}" "$current")" -- "$current")
}

complete -o default -F _nvbuild nvbuild
