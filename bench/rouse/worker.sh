#!/bin/sh
set -eu
slow=$(rouse input)
one=$(rouse step step1 -- echo '{"n":1}')
if [ "$slow" = true ]; then
    two=$(rouse step step2 -- sh -c 'echo >in-step; sleep 0.2; echo "{\"n\":2}"')
else
    two=$(rouse step step2 -- echo '{"n":2}')
fi
three=$(rouse step step3 -- echo '{"n":3}')
echo "[$one,$two,$three]"
