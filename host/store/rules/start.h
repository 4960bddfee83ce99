/* Creates instances. */
#pragma once

#include "host/store/rules/sql.h"

/* Sets `*row` to the new instance, or to 0 if the same one was started before. `parent` may be
 * 0. */
bool start_instance(struct transaction *tx, const struct start *start, store_row parent,
                    store_row *row, struct error *error);

/* Starts an instance on the store's own behalf. Returns 0 if the id is taken. */
store_row start_from(struct transaction *tx, enum origin origin, const struct start *start);
