#!/bin/sh
# Upgrades the hosts in hosts.txt to the version that is its input: the first four, then after an
# approval the rest, four at a time. If one fails, or nobody approves, those done are rolled back.
# shellcheck source=/dev/null
. rouse.sh

upgrade() {
    rouse step install --retries 2 --undo "roll_back $1" -- ./host "$1" install "$VERSION" >/dev/null
    rouse step healthy --every 200ms --for 1m -- ./host "$1" check
}

# An undo reads its step's output: here, the version that the host had.
roll_back() {
    rouse step roll-back --retries 5 --log -- ./host "$1" install "$(cat)"
}

main() {
    VERSION=$(rouse input)
    export VERSION
    hosts=$(rouse step hosts -- cat hosts.txt)

    echo "$hosts" | sed -n '1,4p' | rouse parallel canaries --each - -- upgrade
    [ "$(rouse receive approval --timeout 1d)" = yes ]
    echo "$hosts" | sed '1,4d' | rouse parallel fleet --each - --limit 4 -- upgrade
}

rouse_main main
