# Completion of jail for fish. To load it: jail completion fish | source

function __jail_complete
    set -l before (commandline -opc)
    set -e before[1]
    set -l current (commandline -ct)
    set -l answer (command jail __complete -- $before "$current" 2>/dev/null)
    switch "$answer[1]"
        case list
            string join \n -- $answer[2..]
        case files
            # For a command that it does not know, fish offers files.
            complete -C "__jail_no_command $current"
        case folders
            complete -C "__jail_no_command $current" | string match -- '*/'
        case programs
            set -l flag (string match -r -- '^--[^=]*=' "$current")
            printf '%s\n' "$flag"(complete -C (string replace -r -- '^--[^=]*=' '' "$current"))
        case command
            set -e before[1..(contains -i -- -- $before)]
            complete -C (string join ' ' -- (string escape -- $before) "$current")
    end
end

complete -c jail -e
complete -c jail -f -a '(__jail_complete)'
