/* `roused --new-store`: makes the config's store, empty, where there is none. */
#pragma once

#include "config/config.h"

/* The caller is already the config's `user`. Returns the exit status. */
int new_store_main(const struct config *config);
