/* The store, on the host's loop: runs each operation's callback, passes its notices on, and keeps
 * trying while the store cannot commit. */
#pragma once

#include "host/base/context.h"
#include "host/base/counters.h"
#include "host/store/operation.h"

bool storage_open(struct host *host, struct error *error);

/* Only once nothing is pending. */
void storage_close(struct host *host);

/* Callbacks run in the order of submission, each after its operation's notices, except that
 * failures overtake operations that wait. So a result is never older than one that was seen before
 * it. The operation is freed afterwards. `done` may be NULL. */
void storage_submit(struct host *host, struct store_op *op,
                    void (*done)(struct store_op *op, void *context), void *context);
void storage_flush(struct host *host);

/* There is something to do that this machine cannot. */
void storage_call_others(struct host *host);

bool storage_busy(const struct host *host);

/* Why the store cannot commit, or NULL. */
const char *storage_trouble(const struct host *host);

/* The time that timers go by. */
int64_t storage_now(const struct host *host);

const struct tally_store *storage_tally(const struct host *host);
