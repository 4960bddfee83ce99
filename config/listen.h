/* The keys `listen` and `token_file`. */
#pragma once

#include "config/group.h"
#include "config/types.h"

/* Checks both, and reads the token into `config`. `keys` are the top level's, as written. */
void listen_read(struct mistakes *mistakes, const config_setting_t *keys, struct config *config);
