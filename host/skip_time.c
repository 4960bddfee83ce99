#include "host/skip_time.h"

#include "common/clock.h"
#include "host/base/store_client.h"
#include "host/commands/wait.h"
#include "host/engine/run.h"

#include <stdatomic.h>
#include <sys/param.h>

/* This is a global, because the store's thread reads the clock too and passes it no context. */
static _Atomic int64_t skipped;

int64_t skip_time_clock(void)
{
    return clock_wall() + skipped;
}

/* Each horizon_ function returns the latest time to which the clock may jump, or 0 if the clock
 * must not jump now. */

static int64_t horizon_of_run(const struct run *run)
{
    if (run->state != RUN_LIVE || run->saved.status != INSTANCE_IDLE)
        return 0;
    /* A test that has not yet called `rouse wait` may be about to send the message that this run
     * awaits, so the run's timeout must not be skipped to. */
    return run->saved.awaits_messages && !wait_any(run->host) ? 0 : flow_next_timer(run->flow);
}

static int64_t horizon_of_pool(const struct pool *pool)
{
    if (!pool->resolves)
        return NEVER;
    int64_t horizon = pool->detection.runnable || pool->detection.apart ? 0 : pool->next_due;
    const struct worker *worker;
    const struct run *run;
    TAILQ_FOREACH (worker, &pool->workers, in_pool)
        TAILQ_FOREACH (run, &worker->slots.runs, in_worker) {
            int64_t of_run = horizon_of_run(run);
            horizon = MIN(horizon, of_run);
        }
    return horizon;
}

bool skip_time_ahead(struct host *host)
{
    if (!host_takes_work(host) || store_client_busy(host))
        return false;
    int64_t horizon = NEVER, now = skip_time_clock();
    for (struct pool *pool = pools_first(host); pool; pool = TAILQ_NEXT(pool, in_all)) {
        int64_t of_pool = horizon_of_pool(pool);
        horizon = MIN(horizon, of_pool);
    }
    if (horizon == NEVER || horizon <= now)
        return false;
    skipped += horizon - now;
    for (struct pool *pool = pools_first(host); pool; pool = TAILQ_NEXT(pool, in_all))
        pool_set_next_due(pool, pool->next_due);
    runs_review(host);
    return true;
}
