# Completion of takt for fish. The program itself says what may come next.

function __takt_offers
    set -l words (commandline --current-process --cut-at-cursor --tokenize)
    set -l partial (commandline --current-token --cut-at-cursor)
    set -l program (string replace --regex '^~' $HOME -- $words[1])
    $program "--complete=$partial" $words[2..] 2>/dev/null
end

complete --command takt --no-files --arguments '(__takt_offers | string match --invert "<files>")'
complete --command takt --force-files --condition 'contains -- "<files>" (__takt_offers)'
