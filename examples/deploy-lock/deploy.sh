#!/bin/sh
# Deploys a version. Only one at a time may be on its way into production.
# shellcheck disable=SC2016
set -eu
version=$(rouse input)

if [ "${1-}" != locked ]; then
    rouse step build -- echo "built $version"
    rouse scope release --lock production -- "$0" locked
    exit
fi

# The lock is held while this waits for a verdict, with no process, and while it rolls back.
export version
rouse step install --undo 'echo "roll back $version" >>production.log' -- \
    sh -c 'echo "install $1" >>production.log' sh "$version"
test "$(rouse receive verdict)" = good
rouse step keep -- sh -c 'echo "keep $1" >>production.log' sh "$version"
