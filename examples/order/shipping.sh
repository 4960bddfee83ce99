#!/bin/sh
# The child of an order.
set -eu
item=$(rouse input)
: "${item:?there is nothing to ship}"
rouse step ship --retries 3 --log -- ./enter ship
printf 'shipped %s' "$item"
