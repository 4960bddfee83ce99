/* Carries out a list of operations in one transaction. */
#pragma once

#include "host/store/op_queue.h"
#include "host/store/rules/sql.h"

/* Runs the batch, and runs it again if it collides with another machine's. The operations that were
 * carried out move to `done`. The last may be left in `batch`, if the first have read much.
 *
 * Returns false if it did not commit. The driver then has the cause, and the operations are as they
 * were given. The batch after a failed one always writes, so that its success shows that the
 * trouble has passed and that all it read is on disk. */
bool batch_run(struct transaction *tx, struct op_queue *batch, struct op_queue *done);

bool batch_only_reads(const struct store_op *op);

/* Whether `op` waits until the store can commit again, instead of failing. */
bool batch_waits(const struct store_op *op);
