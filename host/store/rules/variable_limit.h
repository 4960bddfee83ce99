/* Holds an instance's variables to their limit. Only the store can, because a run need not have
 * them all in memory. */
#pragma once

#include "host/store/rules/state.h"

/* Returns false if `changes` would make the variables larger and leave them past the limit.
 * Otherwise it counts the changes in `state`. */
bool variable_limit_admit(struct transaction *tx, struct state *state,
                          const struct changes *changes);
