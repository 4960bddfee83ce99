#!/bin/sh
# Archives the folder that is its input, and publishes the archive once somebody has approved.
set -eu
folder=$(rouse input)
name=$ROUSE_INSTANCE.tar.gz
mkdir -p staged published

rouse step archive -- ./noted tar -czf "staged/$name" --exclude-vcs --exclude=./build -C "$folder" .
sum=$(rouse step checksum -- ./noted sha256sum "staged/$name")

rouse sleep 4s
answer=$(rouse receive approval --timeout 3d)
if [ "$answer" != yes ]; then
    echo "not approved"
    exit 0
fi

printf '%s\n' "$sum" | rouse step verify --stdin -- ./noted sha256sum --check --quiet
rouse step publish -- ./noted cp "staged/$name" published/
echo "${sum%% *}  published/$name"
