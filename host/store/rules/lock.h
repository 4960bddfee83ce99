/* Locks that instances take by key, first come first served. A key has a row only while it has a
 * holder, and has waiters only while all its slots are held. Whatever changes a key's requests
 * first locks that row, so different keys share nothing. */
#pragma once

#include "host/store/rules/state.h"

/* Checks the lock of an instance that is about to be added: its slots, and that it can be had. */
bool lock_check_start(struct transaction *tx, const struct state *state, struct error *error);

/* The lock that the instance was started with, if any. The texts are borrowed. */
struct lock lock_of_start(const struct state *state);

/* Brings the instance's locks in line with its state, which is about to be written. One that could
 * run queues for the lock that it was started with. One that has finished stops waiting, and lets
 * go once no run has it. */
void lock_follow(struct transaction *tx, struct state *state);

/* Withdraws every request of its scopes, as its journal is emptied. */
void lock_leave_scopes(struct transaction *tx, const struct state *state);

/* These carry out ACTION_LOCK and ACTION_UNLOCK. */
void lock_take(struct transaction *tx, store_row row, const struct lock_request *request);
void lock_release(struct transaction *tx, store_row row, int64_t record);
