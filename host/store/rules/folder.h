/* The folders of `rouse dir`: the store knows their names and machines, and never touches one. */
#pragma once

#include "host/store/rules/state.h"

/* Pins an instance to this machine, and returns its folder's name as a new string. */
char *folder_pin(struct transaction *tx, store_row row);

/* Lists its folder, if it has one, for removal. */
void folder_abandon(struct transaction *tx, const struct state *state);
