/* Brings a failed instance back, for `retry`. */
#pragma once

#include "host/store/rules/state.h"

/* Keeps what a retry will need, as the instance is about to fail. */
void retry_provide(struct transaction *tx, const struct state *state, bool undone);

/* Makes it executing, with its keys and its place under max_instances, or refuses in `tx->op`. The
 * caller writes it. */
bool retry_apply(struct transaction *tx, struct state *state);
