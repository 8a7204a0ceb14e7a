#compdef jitscope
# The program knows its commands and options, so ask it (src/cli/completion.h).

local -a typed=("${(@)words[2,CURRENT]}") answer
if compset -P 1 '--*='; then
    typed[-1]=("${IPREFIX%=}" "$PREFIX")
fi
answer=("${(@f)$(${(Q)~words[1]} __complete "${typed[@]}" 2>/dev/null)}")

case $answer[1] in
files) _files ;;
folders) _files -/ ;;
processes) _pids ;;
words)
    shift answer
    _describe jitscope answer
    ;;
command*)
    local start=${answer[1]#command }
    shift $start words
    ((CURRENT -= start))
    _normal
    ;;
esac
