#!/bin/sh
# An order: reserve the stock and charge the card at once, wait for approval until a deadline, then
# ship as a child instance. If any of it fails, the charge is refunded and the stock released.
set -eu
item=$(rouse input)

receipt=$(rouse parallel prepare \
    'rouse step reserve --retries 3 --undo "rouse step release --retries 5 -- ./enter release" \
        -- ./enter reserve >/dev/null' \
    'rouse step charge --once --undo "rouse step refund --retries 5 -- ./enter refund" \
        -- ./enter charge')

answer=$(rouse receive approval --timeout "${APPROVAL_SECONDS:-1d}")
if [ "$answer" != yes ]; then
    printf 'the order was refused: %s\n' "$answer" >&2
    exit 1
fi

parcel=$(rouse call shipping --input "$item")
printf '%s, receipt %s\n' "$parcel" "$receipt"
