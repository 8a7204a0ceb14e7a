# shellcheck shell=bash
# The program knows its commands and options, so ask it (src/cli/completion.h).

_jitscope() {
    local program=${1/#\~\//$HOME/} word=$2 answer
    mapfile -t answer < <("$program" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
    COMPREPLY=()
    local choices=()
    case ${answer[0]-} in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    processes) choices=(/proc/[0-9]*) && choices=("${choices[@]#/proc/}") ;;
    words) choices=("${answer[@]:1}") && choices=("${choices[@]%%:*}") ;;
    command*)
        local start=${answer[0]#command }
        if declare -F _command_offset >/dev/null; then
            _command_offset "$start"
        else
            compopt -o default
            ((COMP_CWORD > start)) || mapfile -t COMPREPLY < <(compgen -c -- "$word")
        fi
        ;;
    esac
    ((${#choices[@]} == 0)) || mapfile -t COMPREPLY < <(compgen -W "${choices[*]}" -- "$word")
}

complete -F _jitscope jitscope
