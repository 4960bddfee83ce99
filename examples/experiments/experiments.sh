#!/bin/sh
# Five experiments on how parallel branches, scopes and interruption meet. The input names one, as
# listed in `conduct`, and the result is a timed trace. ../README.md says what each shows.
#
# The trace and the flags are plain files, which a real workflow would not rely on: roused.conf keeps
# the instance loaded, so that one run sees the whole experiment.
# shellcheck source=/dev/null
. rouse.sh

: "${UNIT_MS:=1000}"
bench=trials/$(printf %s "$ROUSE_INSTANCE" | cksum | tr " " -)

note() {
    tenths=$((($(date +%s%3N) - BEGAN) * 10 / UNIT_MS))
    printf '%2d.%d  %s: %s\n' $((tenths / 10)) $((tenths % 10)) "$1" "$2" >>"$bench/trace"
}

block() {
    sleep "$(($1 * UNIT_MS))e-3"
}

raise() {
    : >"$bench/$1"
}

await() {
    until [ -e "$bench/$1" ]; do sleep 0.01; done
}

# Rouse tracks variables. It knows nothing of what a file name reaches.
use_data() {
    case $1 in
    reference) echo written >>"$bench/object" ;;
    copy) echo written >>"$bench/object.$$" ;;
    *) rouse set "$1" written ;;
    esac
}

# in_scope DATA FUNCTION
in_scope() {
    if [ -n "$SYNCHRONIZED" ]; then rouse scope guarded --sync "$1" -- "$2"; else "$2"; fi
}

left_call() {
    note left "call begins"
    block 1
    # Where the calls can overlap, make sure that they do, however slow the machine.
    if [ -z "$SYNCHRONIZED" ] || [ "$LEFT_DATA" != "$RIGHT_DATA" ]; then await right-began; fi
    note left "call returns"
}

left_body() {
    use_data "$LEFT_DATA"
    raise left-entered
    rouse step call -- left_call
}

left() {
    trap 'raise left-entered; raise left-threw' EXIT
    in_scope "$LEFT_DATA" left_body
    await right-began
    note left throws
    echo "left threw" >&2
    return 1
}

right_call() {
    note right "call begins"
    raise right-began
    block 1
    await left-threw
    block 2
    note right "call returns"
}

blocks() {
    use_data "$RIGHT_DATA"
    rouse step call -- right_call
    note right "next statement"
}

sleeps() {
    note right sleeps
    raise right-began
    rouse sleep 1d
    note right "next statement"
}

receives() {
    note right receives
    raise right-began
    rouse receive never-sent
    note right "next statement"
}

right() {
    trap 'raise right-began' EXIT
    await left-entered
    in_scope "$RIGHT_DATA" "$RIGHT"
}

# both WHAT-RIGHT-DOES LEFT-DATA RIGHT-DATA [synchronized]
both() {
    export RIGHT="$1" LEFT_DATA="$2" RIGHT_DATA="$3" SYNCHRONIZED="${4-}"
    rouse parallel both left right
}

# timed WHAT-THE-SCOPE-DOES DATA [--atomic]
timed() {
    raise left-threw # there is no left to wait for
    export RIGHT_DATA="$2"
    rouse scope timed --timeout "${UNIT_MS}ms" ${3:+"$3"} -- "$1"
}

conduct() {
    case $1 in
    1-synchronized) both blocks x x synchronized ;;
    1-unsynchronized) both blocks x x ;;
    2-synchronized) both blocks x y synchronized ;;
    2-unsynchronized) both blocks x y ;;
    3-references) both blocks reference reference ;;
    3-copies) both blocks copy copy ;;
    4-sleep) both sleeps copy copy ;;
    4-receive) both receives copy copy ;;
    5-sleep) timed sleeps copy ;;
    5-receive) timed receives copy ;;
    5-call) timed blocks copy ;;
    5-atomic) timed blocks x --atomic ;;
    *)
        echo "the input must name an experiment, such as 1-synchronized" >&4
        exit 2
        ;;
    esac
}

main() {
    BEGAN=$(date +%s%3N)
    export BEGAN
    rm -rf "$bench"
    mkdir -p "$bench"
    name=$(rouse input)
    conduct "$name" 4>&2 2>"$bench/errors" || note caught "exit status $?"
    note because "$(tail -n 1 "$bench/errors")"
    if [ "$name" = 5-atomic ]; then
        note x "$(rouse get x 2>/dev/null || echo rolled back)"
    fi
    cat "$bench/trace"
    rm -rf "$bench"
}

rouse_main main
