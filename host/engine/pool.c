#include "host/engine/pool.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/map.h"
#include "common/memory.h"
#include "host/base/store_client.h"
#include "host/base/timer.h"
#include "host/engine/dispatch.h"
#include "host/engine/worker.h"

#include <stdlib.h>

#define PAUSE_MS 100

struct pools {
    struct map by_key;
    TAILQ_HEAD(, pool) all;
    TAILQ_HEAD(, pool) marked;
};

void pool_mark(struct pool *pool)
{
    if (pool->marked)
        return;
    pool->marked = true;
    TAILQ_INSERT_TAIL(&pool->host->pools->marked, pool, in_marked);
}

static void on_due(void *context)
{
    struct pool *pool = context;
    if (pool->next_due > store_client_now(pool->host)) {
        pool_set_next_due(pool, pool->next_due);
        return;
    }
    /* The claim or the query that follows will say when the next instance is due. */
    pool->next_due = NEVER;
    detection_hint(&pool->detection, false);
    pool->unshared = true;
    pool_mark(pool);
}

static void on_wait_over(void *context)
{
    pool_mark(context);
}

void pool_set_next_due(struct pool *pool, int64_t due)
{
    pool->next_due = due;
    timer_set(pool->due, timer_delay(due, store_client_now(pool->host)));
}

void pool_shared(struct pool *pool)
{
    pool->unshared = false;
}

void pool_pause(struct pool *pool)
{
    timer_set(pool->pause, PAUSE_MS);
}

void pool_set_problem(struct pool *pool, const char *problem)
{
    free(pool->problem);
    pool->problem = memory_string(problem);
}

void pool_expect(struct pool *pool, int change)
{
    detection_expect(&pool->detection, change);
    pool_mark(pool);
}

void pool_worker_ready(struct pool *pool, bool rejoins)
{
    pool->rejoins = rejoins;
    if (pool->resolves)
        pool_set_problem(pool, NULL);
}

bool pool_reconfigure(struct pool *pool)
{
    struct error error;
    const struct config_service *service =
        config_resolve(pool->host->config, &pool->address, &error);
    if (!service && (pool->resolves || !pool->problem))
        log_warning("%s: instances wait at an address that cannot run here: %s", pool->address.type,
                    error.message);
    pool->resolves = service != NULL;
    pool_set_problem(pool, service ? NULL : error.message);
    pool_mark(pool);
    /* A worker that has outlived the last host needs its type's timeouts to finish its steps. */
    if (!service && !pool->service)
        service = config_service(pool->host->config, pool->address.type);
    if (!service)
        return false;
    bool same = pool->service && config_same_process(pool->service, service);
    if (pool->config)
        config_free(pool->config);
    pool->config = config_ref(pool->host->config);
    pool->service = service;
    return same;
}

void pool_recall(struct pool *pool, const json_t *last)
{
    if (pool->service || !last)
        return;
    struct config *config = config_from_json(last, &(struct error){0});
    pool->service = config ? config_service(config, pool->address.type) : NULL;
    if (pool->service)
        pool->config = config;
    else
        config_free(config);
}

int pool_minimum(const struct pool *pool)
{
    const struct config_service *service = pool->resolves ? pool->service : NULL;
    return service && service->min_workers > 0 && address_equal(&pool->address, &service->address)
               ? service->min_workers
               : 0;
}

int pool_spare_workers(const struct pool *pool)
{
    int serving = 0;
    const struct worker *worker;
    TAILQ_FOREACH (worker, &pool->workers, in_pool)
        serving += worker->state == WORKER_READY && worker->recycle.stage == WORKER_SERVING;
    return serving - pool_minimum(pool);
}

void pools_keep_minimum(struct host *host)
{
    for (size_t i = 0; i < host->config->service_count; i++)
        if (host->config->services[i].min_workers > 0)
            pool_at(host, &host->config->services[i].address);
}

static struct pool *create(struct host *host, const struct address *address, char *key)
{
    struct pool *pool = memory_zeroed(sizeof(*pool));
    pool->host = host;
    pool->address = address_copy(address);
    pool->key = key;
    pool->rejoins = true;
    pool->next_due = NEVER;
    pool->due = timer_new(host, on_due, pool);
    pool->pause = timer_new(host, on_wait_over, pool);
    claim_room_begin(&pool->room, host, address->type, on_wait_over, pool);
    TAILQ_INIT(&pool->workers);
    pool_reconfigure(pool);
    map_put(&host->pools->by_key, key, pool);
    TAILQ_INSERT_TAIL(&host->pools->all, pool, in_all);
    return pool;
}

static void destroy(void *context)
{
    struct pool *pool = context;
    TAILQ_REMOVE(&pool->host->pools->all, pool, in_all);
    claim_room_clear(&pool->room);
    timer_free(pool->due);
    timer_free(pool->pause);
    address_clear(&pool->address);
    if (pool->config)
        config_free(pool->config);
    free(pool->problem);
    free(pool->key);
    free(pool);
}

struct pool *pool_find(const struct host *host, const struct address *address)
{
    char *key = address_key(address);
    struct pool *pool = map_get(&host->pools->by_key, key);
    free(key);
    return pool;
}

struct pool *pool_at(struct host *host, const struct address *address)
{
    char *key = address_key(address);
    struct pool *pool = map_get(&host->pools->by_key, key);
    if (pool)
        free(key);
    else
        pool = create(host, address, key);
    pool_mark(pool);
    return pool;
}

static bool is_empty(const struct pool *pool)
{
    const struct detection *known = &pool->detection;
    return TAILQ_EMPTY(&pool->workers) && pool->next_due == NEVER && !known->runnable &&
           !known->apart && !known->expected && pool_minimum(pool) == 0;
}

bool pools_settle(struct host *host)
{
    struct pools *pools = host->pools;
    bool any = !TAILQ_EMPTY(&pools->marked);
    for (struct pool *pool; (pool = TAILQ_FIRST(&pools->marked));) {
        TAILQ_REMOVE(&pools->marked, pool, in_marked);
        pool->marked = false;
        dispatch(pool);
        if (!pool->marked && is_empty(pool))
            destroy(map_remove(&pools->by_key, pool->key));
    }
    return any;
}

void pools_review(struct host *host)
{
    struct pool *pool;
    TAILQ_FOREACH (pool, &host->pools->all, in_all)
        pool_mark(pool);
}

void pools_notice(struct host *host, const struct store_notice *notice)
{
    if (notice->due == NEVER)
        return;
    struct pool *pool = pool_at(host, &notice->address);
    pool->unshared = true;
    if (notice->due <= store_client_now(host))
        detection_hint(&pool->detection, notice->apart);
    else if (notice->due < pool->next_due)
        pool_set_next_due(pool, notice->due);
}

void pools_polled(struct host *host, const struct store_detect *detect)
{
    for (size_t i = 0; detect && i < detect->demand_count; i++) {
        const struct store_demand *demand = &detect->demands[i];
        struct pool *pool = pool_at(host, &demand->address);
        detection_queried(&pool->detection, demand->runnable, demand->apart);
        pool_set_next_due(pool, demand->next_due);
        pool->polled = true;
    }
    struct pool *pool;
    TAILQ_FOREACH (pool, &host->pools->all, in_all) {
        if (!pool->polled) {
            detection_queried(&pool->detection, 0, 0);
            pool_set_next_due(pool, NEVER);
            pool_mark(pool);
        }
        pool->polled = false;
    }
}

struct pool *pools_first(const struct host *host)
{
    return TAILQ_FIRST(&host->pools->all);
}

void pools_open(struct host *host)
{
    host->pools = memory_zeroed(sizeof(*host->pools));
    TAILQ_INIT(&host->pools->all);
    TAILQ_INIT(&host->pools->marked);
    pools_keep_minimum(host);
}

void pools_close(struct host *host)
{
    map_clear(&host->pools->by_key, destroy);
    free(host->pools);
}
