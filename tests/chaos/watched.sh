#!/bin/sh
# Runs the payout example, after noting in the ledger each other run of the instance that is alive.
# Every process of a run inherits a lock, which the kernel frees when the last of them is gone.
set -eu
mine=locks/$ROUSE_INSTANCE/$ROUSE_FENCE-$ROUSE_MACHINE
exec 8>>"$mine"
flock 8
echo "run $ROUSE_INSTANCE $ROUSE_FENCE $ROUSE_MACHINE" >>ledger
for other in "locks/$ROUSE_INSTANCE"/*; do
    [ "$other" != "$mine" ] || continue
    status=0
    flock --nonblock --shared --conflict-exit-code 99 7 7<"$other" || status=$?
    [ "$status" != 99 ] || echo "overlap $ROUSE_INSTANCE ${mine##*/} ${other##*/}" >>ledger
done
exec ./payout.sh
