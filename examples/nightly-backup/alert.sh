#!/bin/sh
# Tells someone of a failure or a skipped night. Its input is JSON. Put mail or a pager in its place.
set -eu
alert=$(rouse input)
printf %s "$alert" | rouse step tell --stdin --retries 20 --sh '{ cat; echo; } >>alerts.jsonl'
