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

# Succeeds if the word after -- is something that only this shell can run.
rouse_names_function() {
    while [ $# -gt 1 ] && [ "$1" != -- ]; do
        shift
    done
    [ $# -gt 1 ] && [ "$2" = "${2#*/}" ] && PATH=/dev/null command -v -- "$2" >/dev/null
}

rouse() {
    if [ -z "$rouse_ready" ] && [ "${1-}" != input ]; then
        echo "rouse.sh: \`rouse ${1-}\` would run again at every call of a function;" \
            "put it in a function, and end the script with: rouse_main FUNCTION" >&2
        return 2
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
        eval "$rouse_call"
    else
        "${@:?rouse_main needs the name of a function}"
    fi
    exit
}
