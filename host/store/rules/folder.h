/* The folders of `rouse dir`. The store records their names and machines, and never touches the
 * folders themselves. */
#pragma once

#include "host/store/rules/state.h"

/* Pins an instance to this machine, unless it is pinned already. */
void folder_pin(struct transaction *tx, store_row row, const char *name);

/* Returns the name of the instance's folder as a new string, or NULL if it has none. */
char *folder_name(struct transaction *tx, const struct state *state);

/* Lists the instance's folder, if it has one, for removal. */
void folder_abandon(struct transaction *tx, const struct state *state);
