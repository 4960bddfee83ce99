/* The streams of an instance. Its newest items are kept, counted over all its streams. */
#pragma once

#include "host/store/rules/state.h"

/* Adds the items, unless a kept item came with the same `dedupe`. The instance must be locked. */
void stream_append(struct transaction *tx, const struct state *state, const struct emit *emit);
