/* Connects the store to the host's loop. It runs each operation's callback, passes its notices on,
 * and keeps probing the store while it cannot commit. */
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

/* If `wall_clock` is NULL, the store uses its own clock. */
bool store_client_open(struct host *host, int64_t (*wall_clock)(void),
                       const struct store_client_handlers *handlers, struct error *error);

/* Call this only when no operation is pending. */
void store_client_close(struct host *host);

/* Says whose turn `op` waits for when the store is crowded, and which instance it concerns, if any.
 * A service's counters stand for it, and a call's asker for a client. An operation without a share
 * is the host's own: it must be small, and it may overtake all that have one. */
void store_client_share(struct store_op *op, const void *share, const char *instance);

/* Queues `op`, and calls `done`, which may be NULL, when it comes back. Its notices are passed on
 * before that, and it is freed afterwards. Callbacks run in the order in which the store carried
 * the operations out, so a result is never older than one that was seen before it. Within a share,
 * and on one instance, that is the order of submission, except that those which wait for the store
 * to recover may be overtaken. */
void store_client_submit(struct host *host, struct store_op *op,
                         void (*done)(struct store_op *op, void *context), void *context);
void store_client_flush(struct host *host);

/* Sends a STORE_RENEW past the bulk transaction that is under way, on a second connection, which is
 * made at first use. Returns false, and does nothing, if no such transaction is under way or the
 * store has only one writer. Every owner is renewed by it or is added after this call. `done` is
 * called in no order with other callbacks. */
bool store_client_renew_past_bulk(struct host *host,
                                  void (*done)(struct store_op *op, void *context), void *context);

/* Tells the other machines that there is work which this machine cannot take. */
void store_client_call_others(struct host *host);

/* See store_set_workers(). */
void store_client_set_workers(struct host *host, bool any);

bool store_client_busy(const struct host *host);

/* Whether a bulk operation is queued or under way, or has just ended. */
bool store_client_has_bulk(const struct host *host);

/* Says why the store cannot commit, or returns NULL if it can. */
const char *store_client_trouble(const struct host *host);

/* Returns the store's wall-clock time, which instances' timers are measured against. */
int64_t store_client_now(const struct host *host);

const struct counters_store *store_client_counters(const struct host *host);
