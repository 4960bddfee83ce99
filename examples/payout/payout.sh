#!/bin/sh
# Pays an amount once two people have approved it, and never twice.
set -eu
amount=$(rouse input)

# If a webhook ordered it, approvals find it by the id of that delivery.
[ -z "${ROUSE_HEADER_WEBHOOK_ID-}" ] || rouse bind "$ROUSE_HEADER_WEBHOOK_ID"

# Harmless to repeat. Once it is recorded, every later run gets this same quote.
quote=$(rouse step quote -- ./bank quote "$amount")

first=$(rouse receive approval)
second=$(rouse receive approval)
rouse sleep "$COOLING_OFF"

# This bank cannot tell a repeated transfer from a new one, so Rouse must never repeat it.
receipt=$(rouse step pay --once -- ./bank pay "$quote" "$amount")

rouse step notify --retries 5 -- ./bank notify "$quote" "$receipt" >/dev/null
echo "$quote $receipt $first $second"
