/* The private daemon's config. Its one service is what runs stored commands, so a daemon with any
 * other config runs none. */
#pragma once

#include "cli/base/local.h"

/* `bin` is the folder of `rouse` and `roused`. */
bool run_config_write(const char *path, const struct local *local, const char *bin,
                      struct error *error);
