# Completion of takt for bash. The program itself says what may come next.

_takt() {
    local program=${1/#\~/$HOME} partial=$2 words=() index word

    # Bash cuts words at = and :. Put back together, they are the arguments that takt would get.
    for ((index = 1; index <= COMP_CWORD; index++)); do
        word=${COMP_WORDS[index]}
        if ((index > 1)) && [[ $word == [=:] || ${COMP_WORDS[index - 1]} == [=:] ]]; then
            words[-1]+=$word
        else
            words+=("$word")
        fi
    done
    if [[ ${words[-1]} == -*=* ]]; then
        partial=${words[-1]}
    fi
    unset 'words[-1]'

    COMPREPLY=()
    while IFS=$'\t' read -r word _; do
        if [[ $word == '<files>' ]]; then
            compopt -o filenames
            mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$2")
        else
            COMPREPLY+=("$word")
        fi
    done < <("$program" "--complete=$partial" "${words[@]}" 2>/dev/null)
}

complete -F _takt takt
