/* The instance store. Operations are carried out on a thread of the store's own, many to a
 * transaction, and come back in the order in which they were carried out, only once their commit is
 * on disk. Those of one share, and those on one instance, keep the order given (see backlog.h).
 * While the store cannot commit, all others overtake those that wait. All calls are made from one
 * thread, and JSON inside an operation must not be shared with anything else. */
#pragma once

#include "host/store/operation.h"
#include "host/store/options.h"

struct store;

/* Makes the back end that suits the location. */
struct driver *store_driver(const struct store_options *options);

/* Creates or migrates the store. One that must not be used (a newer version, another program's
 * database, a path that cannot hold one) is refused untouched with ERROR_INVALID. Passing trouble,
 * such as a lock or a full disk, is no failure: the store opens as soon as it can, and until then
 * behaves as one that cannot commit. */
struct store *store_open(const struct store_options *options, struct error *error);

/* Finishes the batch under way, and frees every operation that was not collected. */
void store_close(struct store *store);

/* Queues `op`. Nothing starts before store_flush(), so what is queued together usually shares a
 * commit. */
void store_submit(struct store *store, struct store_op *op);
void store_flush(struct store *store);

/* Hints to the other machines, where the back end can, that they should detect. */
void store_call_others(struct store *store);

/* Says that this machine has begun or ceased to have workers. Without any, the store uses less
 * memory, and it gets ready again while the first one starts. */
void store_set_workers(struct store *store, bool any);

/* This descriptor is readable when there is something to collect, or store_trouble() has
 * changed. */
int store_fd(const struct store *store);

/* The finished operations, linked by `next`, or NULL. They are the caller's again. */
struct store_op *store_collect(struct store *store);

/* Why the store cannot commit, as of the last store_collect(), or NULL. Only a write that commits
 * clears it, and the store keeps trying one by itself. */
const char *store_trouble(const struct store *store);

/* Whether the transaction under way is one of bulk. Such a one adds no owner. */
bool store_in_bulk(const struct store *store);

/* The time that timers go by. */
int64_t store_now(const struct store *store);
