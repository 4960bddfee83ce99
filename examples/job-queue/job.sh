#!/bin/sh
# One job of a tenant. The limit is given when it is started, so the job knows nothing of it.
set -eu
job=$(rouse input)
case $job in
*slow*) rouse sleep 1h ;;
esac
rouse step work -- echo "done: $job"
