/* A pool is the work and the workers at one address on this machine. It exists while it has either.
 */
#pragma once

#include "host/base/context.h"
#include "host/engine/claim_room.h"
#include "host/engine/detection.h"
#include "host/store/operation.h"

#include <sys/queue.h>

/* Only pool.c writes these fields, apart from the three that name another writer. */
struct pool {
    struct host *host;
    struct address address;
    char *key;
    bool resolves;         /* the address matches a service of the present config */
    struct config *config; /* keeps `service` alive */
    const struct config_service
        *service;               /* the last that it resolved to, else its type's, or NULL */
    char *problem;              /* why it does not resolve, or why its last worker did not start */
    struct detection detection; /* written by detection.c */
    TAILQ_HEAD(, worker) workers; /* oldest first; written by worker.c */
    struct claim_room room;       /* written by claim_room.c */
    int64_t next_due;
    struct timer *due;
    struct timer *pause; /* while it is pending, no worker is started */
    bool marked, polled;
    bool rejoins;  /* its latest worker can outlive this host, or it has had none */
    bool unshared; /* it has work of which other machines have not been told */
    TAILQ_ENTRY(pool) in_marked;
    TAILQ_ENTRY(pool) in_all;
};

void pools_open(struct host *host);
void pools_close(struct host *host);

/* Finds the pool at `address`, or returns NULL. */
struct pool *pool_find(const struct host *host, const struct address *address);

/* Finds or makes the pool at `address`, and marks it. */
struct pool *pool_at(struct host *host, const struct address *address);

/* Takes up the host's config. Returns false if the pool's workers were started under settings that
 * have changed. */
bool pool_reconfigure(struct pool *pool);

/* Gives a pool whose type has left the config the settings of `last`, a config that still had it.
 * Its workers need them to finish their steps. */
void pool_recall(struct pool *pool, const json_t *last);

/* Makes the pools of the services that have min_workers. */
void pools_keep_minimum(struct host *host);

/* Returns min_workers if the pool is at its service's configured address, and otherwise 0. */
int pool_minimum(const struct pool *pool);

/* Says how many serving workers the pool has beyond its minimum. */
int pool_spare_workers(const struct pool *pool);

/* Begins an iteration, which TAILQ_NEXT(pool, in_all) continues. */
struct pool *pools_first(const struct host *host);

/* These make one pool, or every pool, decide afresh when the host settles. */
void pool_mark(struct pool *pool);
void pools_review(struct host *host);

/* Lets each marked pool decide. Returns whether there was any. */
bool pools_settle(struct host *host);

/* Sets the time at which a timer makes the pool's next instance runnable. */
void pool_set_next_due(struct pool *pool, int64_t due);

/* Starts no worker for a moment, so that one which keeps failing is not started in a tight loop. */
void pool_pause(struct pool *pool);

/* The other machines have been told of the pool's work, or it has none left to tell them of. */
void pool_shared(struct pool *pool);

/* A start for this pool has been queued for the store (+1), or has come back from it (-1). */
void pool_expect(struct pool *pool, int change);

/* A worker has registered at the pool's address. */
void pool_worker_ready(struct pool *pool, bool rejoins);

/* Sets why the pool cannot run its work. NULL clears that. */
void pool_set_problem(struct pool *pool, const char *problem);

/* A commit of this machine has touched an instance. */
void pools_notice(struct host *host, const struct store_notice *notice);

/* The poll has looked at the store. `detect` is NULL if the store could not be read. */
void pools_polled(struct host *host, const struct store_detect *detect);
