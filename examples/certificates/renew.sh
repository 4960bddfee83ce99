#!/bin/sh
# Renews one domain's certificate every 60 days, for ever.
set -eu
domain=$(rouse input)

rouse step issue -- ./authority issue "$domain"
rouse step install -- ./authority install "$domain"
rouse sleep 60d
rouse continue
