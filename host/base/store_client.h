/* The store, on the host's loop: runs each operation's callback, passes its notices on, and keeps
 * trying while the store cannot commit. */
#pragma once

#include "host/base/context.h"
#include "host/base/counters.h"
#include "host/store/operation.h"

struct store_client_handlers {
    /* An operation has come back, and its own callback is about to run. It may carry notices. */
    void (*committed)(struct host *host, const struct store_op *op);
    /* Another machine has sent a hint. */
    void (*hinted)(struct host *host, const struct store_op *op);
    /* The store commits again after a time in which it could not. */
    void (*recovered)(struct host *host);
};

/* A NULL `wall_clock` leaves the time to the store. */
bool store_client_open(struct host *host, int64_t (*wall_clock)(void),
                       const struct store_client_handlers *handlers, struct error *error);

/* Only once nothing is pending. */
void store_client_close(struct host *host);

/* Callbacks run in the order of submission, each after its operation's notices, except that
 * failures overtake operations that wait. So a result is never older than one that was seen before
 * it. The operation is freed afterwards. `done` may be NULL. */
void store_client_submit(struct host *host, struct store_op *op,
                         void (*done)(struct store_op *op, void *context), void *context);
void store_client_flush(struct host *host);

/* There is something to do that this machine cannot. */
void store_client_call_others(struct host *host);

bool store_client_busy(const struct host *host);

/* Why the store cannot commit, or NULL. */
const char *store_client_trouble(const struct host *host);

/* The time that timers go by. */
int64_t store_client_now(const struct host *host);

const struct counters_store *store_client_counters(const struct host *host);
