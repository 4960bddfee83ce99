/* Works out which instances a batch is about, so that a store across a network can lock their rows
 * in one order and fetch them in one round trip. An instance that is missed here is fetched when a
 * rule asks for it. */
#pragma once

#include "host/store/rules/sql.h"

/* Adds the instances that `op` is about to `intent`, which borrows their names from `op`. */
void prefetch_name(struct intent *intent, const struct store_op *op);
void prefetch_clear(struct intent *intent);

/* Fetches the results that the batch will show. Call it once the transaction has begun. */
void prefetch_fetch(struct transaction *tx, const struct store_op *ops);
