#!/bin/sh
# renew.sh with a new step, which would suspend every instance that sleeps below it.
set -eu
domain=$(rouse input)

rouse step issue -- ./authority issue "$domain"
rouse step verify -- ./authority verify "$domain"
rouse step install -- ./authority install "$domain"
rouse sleep 60d
rouse continue
