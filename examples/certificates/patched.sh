#!/bin/sh
# renew.sh with a new step, which a sleeping instance takes from its next round.
set -eu
domain=$(rouse input)

rouse step issue -- ./authority issue "$domain"
if rouse patched verify; then
    rouse step verify -- ./authority verify "$domain"
fi
rouse step install -- ./authority install "$domain"
rouse sleep 60d
rouse continue
