#!/bin/sh
# Pays an amount once a second person, who is one of the staff, has agreed.
set -eu
amount=$(rouse input)

answer=$(rouse receive approval --from-group staff --not-starter --timeout 3d)
if [ "$answer" != yes ]; then
    echo "declined: $answer"
    exit
fi

# shellcheck disable=SC2016
rouse step pay --once -- sh -c 'echo "$ROUSE_INSTANCE $1" >>ledger' sh "$amount"
echo "paid $amount"
