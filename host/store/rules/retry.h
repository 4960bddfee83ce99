/* Brings a failed instance back, for `retry`. */
#pragma once

#include "host/store/rules/state.h"

/* Keeps what a retry will need, as the instance is about to fail. */
void retry_provide(struct transaction *tx, const struct state *state, bool undone);

/* Makes the instance executing, with its keys and its place under max_instances, or sets
 * `error`. The caller writes the instance. */
bool retry_apply(struct transaction *tx, struct state *state, char *sender, struct error *error);
