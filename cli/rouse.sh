# shellcheck shell=sh
# Lets a workflow's script use its own functions as steps, cleanups, scopes, branches and undos.
#
#     #!/bin/sh
#     . rouse.sh
#     greet() { echo "hello, $1"; }
#     main() { rouse step greet -- greet "$(rouse input)"; }
#     rouse_main main "$@"
#
# To call a function, `rouse` starts the script again with the call in ROUSE_CALL, and rouse_main
# makes that call in place of its usual one. So everything above rouse_main runs each time, and a
# function sees only that, its arguments and the environment.

case $0 in
/*) rouse_script=$0 ;;
*) rouse_script=$PWD/$0 ;;
esac

rouse_call=${ROUSE_CALL-}
rouse_called=${ROUSE_CALL+yes}
rouse_ready=
unset ROUSE_CALL

# A function that `step --sh` calls gets its arguments as the script's.
while [ -n "$rouse_called" ] && [ $# -gt 0 ]; do
    eval "rouse_argument_$#=\$1"
    rouse_call="$rouse_call \"\$rouse_argument_$#\""
    shift
done

# Succeeds if the word after -- is something that only this shell can run.
rouse_names_function() {
    while [ $# -gt 1 ] && [ "$1" != -- ]; do
        shift
    done
    [ $# -gt 1 ] && [ "$2" = "${2#*/}" ] && PATH=/dev/null command -v -- "$2" >/dev/null
}

# Succeeds if the options have --sh, and leaves its text in rouse_text.
rouse_has_text() {
    while [ $# -gt 0 ] && [ "$1" != -- ]; do
        case $1 in
        --sh) rouse_text=${2-} && return ;;
        --sh=*) rouse_text=${1#*=} && return ;;
        esac
        shift
    done
    return 1
}

# Prints the words of rouse_text that are functions of the script.
rouse_functions() (
    words=$(printf %s "$rouse_text" | LC_ALL=C command -p tr -c 'A-Za-z0-9_:.-' ' ')
    # shellcheck disable=SC2123 # With no search path, only functions and built-ins are found.
    IFS=' ' PATH=/dev/null
    unset -f rouse
    for word in $words; do
        if command -v -- "$word" >/dev/null && unset -f -- "$word" 2>/dev/null; then
            command -v -- "$word" >/dev/null || printf '%s ' "$word"
        fi
    done
)

# Bash code that warns when a stage of a step's pipeline fails unseen. Setting pipefail instead would
# break scripts that are right, such as one with `grep x | wc -l`. A script that looks at the stages
# itself, or has traps that this would disturb, is left alone. The last argument keeps $_ as it was.
# shellcheck disable=SC2016
rouse_watch_pipes='
    [[ -o pipefail || $(trap -p DEBUG RETURN; declare -f) == *@(PIPESTATUS|DEBUG|RETURN)* ]] || {
        rouse_stages() {
            local IFS=" " stage stages=("${@:1:$#-1}")
            [[ ! -o pipefail && ! ${rouse_warned-} && ${*:$#-1:1} == 0 ]] || return 0
            for stage in "${stages[@]}"; do
                [[ $stage == 0 || $stage == 141 ]] && continue
                rouse_warned=yes
                command rouse warn hidden_failure "a pipeline in the step function \
${rouse_call%% *} went on though its stages exited ${stages[*]}; put \`set -o pipefail\` at the \
top of the script, or \`|| true\` in a stage that may fail" </dev/null || :
                return 0
            done
        }
        set -T
        rouse_trap="case \${#PIPESTATUS[@]} in 0 | 1) ;; *) rouse_stages \"\${PIPESTATUS[@]}\" \"\$_\" ;; esac"
        trap "$rouse_trap" DEBUG RETURN
    }'

rouse() {
    if [ -z "$rouse_ready" ] && [ "${1-}" != input ]; then
        echo "rouse.sh: \`rouse ${1-}\` would run again at every call of a function;" \
            "put it in a function, and end the script with: rouse_main FUNCTION" >&2
        return 2
    elif [ "${1-}" = step ] && rouse_has_text "$@"; then
        ROUSE_FUNCTIONS=$(rouse_functions) ROUSE_SCRIPT=$rouse_script command rouse "$@"
    elif rouse_names_function "$@"; then
        ROUSE_SCRIPT=$rouse_script ROUSE_FUNCTION=yes command rouse "$@"
    else
        ROUSE_SCRIPT=$rouse_script command rouse "$@"
    fi
}

# rouse_main FUNCTION [ARGUMENT...] is the script's last line. It runs under `set -eu`, and exits.
rouse_main() {
    set -eu
    rouse_ready=yes
    if [ -n "$rouse_called" ]; then
        set --
        [ -z "${BASH_VERSION-}" ] || [ -z "${ROUSE_STEP_KEY-}" ] || eval "$rouse_watch_pipes"
        eval "$rouse_call"
    else
        "${@:?rouse_main needs the name of a function}"
    fi
    exit
}
