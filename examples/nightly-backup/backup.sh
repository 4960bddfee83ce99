#!/bin/sh
# Archives the folder that is its input, and copies the archive off site.
set -eu
folder=$(rouse input)

# Named for the time that it was due, even if it runs late. One started by hand asks the clock once.
due=${ROUSE_SCHEDULED_AT:-$(rouse step now -- date -u +%FT%T)}
archive=backup-$(date -u -d "$due" +%Y%m%dT%H%M%S).tar.gz

# If a later step fails for good, the undos leave no archive that could be taken for a good one.
export archive
# shellcheck disable=SC2016  # the undos expand their variables themselves
{
    rouse step archive --undo 'rm -f "$archive"' -- tar -czf "$archive" -C "$folder" .
    rouse step upload --retries 3 --backoff "$BACKOFF" --timeout 2h \
        --undo 'rm -f "$OFFSITE/$archive"' -- cp "$archive" "$OFFSITE/"
}
rouse step verify -- cmp "$archive" "$OFFSITE/$archive"

rouse step tidy -- rm -f "$archive"
echo "$OFFSITE/$archive"
