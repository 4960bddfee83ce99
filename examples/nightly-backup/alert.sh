#!/bin/sh
# Tells someone of a failure or a skipped night. Its input is JSON. Put mail or a pager in its place.
set -eu
rouse input | rouse step tell --stdin --retries 20 -- sh -c '{ cat; echo; } >>alerts.jsonl'
