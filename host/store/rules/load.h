/* Reads what is needed to begin a run of an instance. */
#pragma once

#include "host/store/rules/state.h"

/* Returns the bytes that it has read. */
size_t load_instance(struct transaction *tx, const struct state *state,
                     struct store_loaded *loaded);

/* Does the same for a reader that cannot come back for more. It gives every record whole, and up to
 * 16 MiB of variables and as much of mail. */
size_t load_instance_whole(struct transaction *tx, const struct state *state,
                           struct store_loaded *loaded);

/* Estimates the memory that the instance takes once it is loaded, without loading it. */
size_t load_size(struct transaction *tx, const struct state *state);
