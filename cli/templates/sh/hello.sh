#!/bin/sh
# After a wait or a crash this runs again from the top, and each `rouse` call that has been made
# before gives its recorded answer. So put whatever has an effect, or may differ, in a step.
set -eu

name=$(rouse input)
since=$(rouse step note-time --retries 3 -- date +%T)

# No process exists while this waits.
greeting=$(rouse receive greeting --timeout 3d)

printf '%s, %s! Waiting since %s.\n' "$greeting" "$name" "$since"
