/* Finds the waits for a lock that could never end.
 *
 * A wait *blocks* each hold that cannot be released before it is granted: the locked scopes around
 * it, the lock that its instance was started with, and the same around each call or join that waits
 * for that instance. A key is stuck if all its holders are blocked by waits for stuck keys. */
#pragma once

#include "host/store/rules/state.h"

/* Fails with the cycle if the request, whose key has no free slot, would wait for ever. */
bool deadlock_check(struct transaction *tx, const struct state *state,
                    const struct lock_request *request, struct error *error);

/* The same for a join, made within the hold `around`, of an instance that may wait for keys. */
bool deadlock_check_join(struct transaction *tx, const struct state *joiner, int64_t around,
                         const struct state *joined, struct error *error);

/* These keep which holds a wait blocks, from when it begins until it is granted or withdrawn. */
void deadlock_note_wait(struct transaction *tx, const struct state *state,
                        const struct lock_request *request);
void deadlock_forget_wait(struct transaction *tx, store_row row, int64_t record);
