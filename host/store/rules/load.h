/* Reads all that is needed to run an instance. */
#pragma once

#include "host/store/rules/state.h"

/* Fills in `loaded`, and returns the number of bytes that it read. */
size_t load_instance(struct transaction *tx, const struct state *state,
                     struct store_loaded *loaded);

/* Estimates the memory that the instance takes once it is loaded, without loading it. */
size_t load_size(struct transaction *tx, const struct state *state);
