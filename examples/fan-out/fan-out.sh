#!/bin/sh
# A durable step for each number up to its input, sixteen at a time. Prints the sum of their squares.
set -eu
count=$(rouse input)
# shellcheck disable=SC2016 # $1 is the inner shell's
squares=$(seq "$count" | rouse parallel squares --each - --limit 16 -- \
    rouse step square -- sh -c 'echo $(($1 * $1))' square)
echo "$squares" | awk '{ sum += $1 } END { printf "%.0f\n", sum }'
