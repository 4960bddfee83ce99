/* What is done about a batch that did not commit, so that as few operations as possible suffer. */
#pragma once

#include "host/store/op_queue.h"
#include "host/store/rules/sql.h"

/* Whether the last transaction failed for want of space. */
bool recovery_is_full(const struct transaction *tx);

/* After a failure, says whether the store as a whole has room and can commit. */
bool recovery_can_commit(struct transaction *tx);

/* If one operation may be the cause, runs the failed `batch` in parts to find it, and refuses that
 * one alone. What is finished moves to `done`. Returns false if the trouble is the whole store's,
 * and the rest is then still in `batch`. */
bool recovery_sift(struct transaction *tx, struct op_queue *batch, struct op_queue *done);

/* While the store cannot commit, leaves in `ops` those that wait, and moves the others to `done`.
 * They fail, except that on a full disk those that read, free space or renew leases are carried
 * out. */
void recovery_set_aside(struct transaction *tx, struct op_queue *ops, struct op_queue *done);
