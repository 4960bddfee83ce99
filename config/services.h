/* Reads the config's sites, defaults and services, and checks them against each other. */
#pragma once

#include "config/config.h"
#include "config/group.h"

void services_read(const struct group_reader *reader, const config_setting_t *root,
                   struct config *config);
