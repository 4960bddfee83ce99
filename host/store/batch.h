/* Carries out a list of operations in one transaction. */
#pragma once

#include "host/store/rules/sql.h"

/* A collision with another machine is tried again here.
 *
 * False if it did not commit: the driver has the cause, and the operations are as they were given.
 * The batch after one that failed always writes, so that its success shows the trouble has passed,
 * and all that it read is on disk. */
bool batch_run(struct transaction *tx, struct store_op *ops);

/* Whether `op` waits out trouble, rather than failing. */
bool batch_waits(const struct store_op *op);
