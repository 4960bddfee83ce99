/* For a store across a network: works out which instances a batch is about, so that their rows are
 * locked in one order and fetched in one round trip. One that is missed here is fetched when a rule
 * asks for it. */
#pragma once

#include "host/store/rules/sql.h"

/* The names are borrowed from `op`. */
void prefetch_name(struct intent *intent, const struct store_op *op);
void prefetch_clear(struct intent *intent);

/* Once the transaction has begun: fetches the results that the batch will show. */
void prefetch_fetch(struct transaction *tx, const struct store_op *ops);
