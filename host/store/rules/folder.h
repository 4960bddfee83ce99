/* The folders of `rouse dir`: the store knows their names and machines, and never touches one. */
#pragma once

#include "host/store/rules/state.h"

/* Pins an instance to this machine, unless it is pinned. */
void folder_pin(struct transaction *tx, store_row row, const char *name);

/* A new string, or NULL if it has no folder. */
char *folder_name(struct transaction *tx, const struct state *state);

/* Lists its folder, if it has one, for removal. */
void folder_abandon(struct transaction *tx, const struct state *state);
