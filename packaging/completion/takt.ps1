# Completion of takt for PowerShell. The program itself says what may come next.

Register-ArgumentCompleter -Native -CommandName takt, takt.exe -ScriptBlock {
    param($partial, $command, $cursor)

    $program = $command.GetCommandName()
    $words = @($command.CommandElements |
        Select-Object -Skip 1 |
        Where-Object { $_.Extent.EndOffset -lt $cursor } |
        ForEach-Object { $_.Extent.Text })

    # PowerShell offers file names by itself when it is given nothing else.
    & $program "--complete=$partial" @words | Where-Object { $_ -ne '<files>' } | ForEach-Object {
        $word, $help = $_ -split "`t"
        [System.Management.Automation.CompletionResult]::new($word, $word, 'ParameterValue', $help)
    }
}
