/* A pool is the work and the workers at one address on this machine. It exists while it has either.
 */
#pragma once

#include "host/base/context.h"
#include "host/engine/detection.h"
#include "host/store/operation.h"

#include <sys/queue.h>

struct pool {
    struct host *host;
    struct address address;
    char *key;
    bool resolves;
    struct config *config;                /* holds `service` */
    const struct config_service *service; /* the last that the address resolved to, or NULL */
    char *problem; /* why it does not resolve, or why its last worker did not start */
    struct detection detection;
    TAILQ_HEAD(, worker) workers; /* oldest first */
    int64_t next_due;
    struct timer *due;
    struct timer *rest; /* pending after a failed start or load, so that neither can spin */
    bool marked, polled;
    bool unshared; /* it has work of which other machines have not been told */
    TAILQ_ENTRY(pool) in_marked;
    TAILQ_ENTRY(pool) in_all;
};

void pools_open(struct host *host);
void pools_close(struct host *host);

/* NULL if there is none; and the same, made if need be, and marked. */
struct pool *pool_find(const struct host *host, const struct address *address);
struct pool *pool_at(struct host *host, const struct address *address);

/* Takes on the host's config. False if its workers were started under settings that have changed.
 */
bool pool_reconfigure(struct pool *pool);

/* Makes the pools of the services that have min_workers. */
void pools_keep_minimum(struct host *host);

/* min_workers, if this is its service's configured address. */
int pool_minimum(const struct pool *pool);

/* How many of its serving workers it has beyond that. */
int pool_spare_workers(const struct pool *pool);

/* For iteration, with TAILQ_NEXT(pool, in_all). */
struct pool *pools_first(const struct host *host);

/* Has the pool, or every pool, decide afresh when the host settles. */
void pool_mark(struct pool *pool);
void pools_review(struct host *host);

/* True if any pool was marked. */
bool pools_settle(struct host *host);

void pool_set_next_due(struct pool *pool, int64_t due);
void pool_rest(struct pool *pool);

/* NULL clears it. */
void pool_set_problem(struct pool *pool, const char *problem);

void pools_notice(struct host *host, const struct store_notice *notice);

/* `detect` is NULL if the store could not be read. */
void pools_polled(struct host *host, const struct store_detect *detect);
