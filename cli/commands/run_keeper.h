/* `run --resume`: the parent of the private daemon. It writes the daemon's config, starts it, and
 * stops it once nothing is left to do. The daemon itself is an ordinary one. */
#pragma once

#include "cli/base/local.h"

/* Returns the exit status, which is 0 at once if the daemon has a keeper already. */
int run_keeper(const struct local *local);
