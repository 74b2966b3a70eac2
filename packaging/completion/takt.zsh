#compdef takt
# Completion of takt for zsh. The program itself says what may come next.

local line result=1
local -a lines offers
lines=(${(f)"$(${(Q)~words[1]} --complete=$PREFIX ${(Q)words[2,CURRENT-1]} 2>/dev/null)"})

for line in ${lines:#'<files>'}; do
    offers+=(${line/$'\t'/:})
done
_describe 'takt' offers && result=0

if ((${lines[(Ie)<files>]})); then
    compset -P 1 '-*='
    _files && result=0
fi
return result
