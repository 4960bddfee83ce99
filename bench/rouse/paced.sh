#!/bin/sh
# Three commands of 5 ms, each run through the arguments: as steps, or with none by plain sh.
set -eu
"$@" sleep 0.005
"$@" sleep 0.005
"$@" sleep 0.005
