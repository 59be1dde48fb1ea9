# shellcheck shell=bash
# Bash completion for bellman. Commands, options and gallery names are read from the program's own help.

_bellman() {
    local program=${1/#\~/$HOME} word=$2 previous=$3 command=${COMP_WORDS[1]} words=
    if [[ $previous == = ]]; then # bash splits --backend=cpu in three
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    if [[ $COMP_CWORD -eq 1 ]]; then
        words="--help --version $("$program" --help | sed -n 's/^  \([a-z]\+\)  .*/\1/p')"
    elif [[ $word == -* ]]; then
        words=$("$program" "$command" --help 2>/dev/null | sed -n 's/^  \(-o, \)\?\(--[a-z-]*\).*/\2/p')
    elif [[ $previous == --* ]]; then
        words=$("$program" "$command" --help 2>/dev/null |
            awk -v option="$previous" '$1 == option && gsub(/\|/, " ", $2) { print $2 }')
    elif [[ $command == init && $previous != -o ]]; then
        words=$("$program" init | sed -n 's/^ *\([a-z][a-z-]*\)  .*/\1/p')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

# With nothing else to offer, bash completes file names.
complete -o default -F _bellman bellman bellman-mpi
