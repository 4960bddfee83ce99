#include "host/engine/worker_fairness.h"

#include "common/clock.h"
#include "common/memory.h"
#include "host/base/timer.h"

#include <stdlib.h>

/* Long enough that busy services which take turns still get work done. */
#define TURN_MS 1000

struct worker_fairness {
    struct timer *turn; /* pending while room is wanted */
};

struct census {
    bool any_waits;
    struct worker *chosen;
    int chosen_spare;
};

static void consider(struct worker *worker, void *context)
{
    struct census *census = context;
    census->any_waits |= worker->state == WORKER_STARTING && worker->pid == 0;
    if (worker->state != WORKER_READY || worker->term == WORKER_LEAVING || worker_by_hand(worker))
        return;
    int spare = worker->term == WORKER_OUTGOING ? 1 : pool_spare_workers(worker->pool);
    if (spare > census->chosen_spare || (spare > 0 && spare == census->chosen_spare &&
                                         worker->ready_at < census->chosen->ready_at)) {
        census->chosen = worker;
        census->chosen_spare = spare;
    }
}

static void on_turn(void *context)
{
    struct census census = {0};
    workers_each(context, consider, &census);
    if (census.any_waits && census.chosen)
        worker_see_out(census.chosen);
    else if (census.any_waits)
        worker_fairness_notice(context);
}

void worker_fairness_notice(struct host *host)
{
    if (!worker_fairness_wants_room(host))
        timer_set(host->fairness->turn, TURN_MS);
    pools_review(host);
}

bool worker_fairness_wants_room(const struct host *host)
{
    return timer_pending(host->fairness->turn);
}

void worker_fairness_room_made(struct host *host)
{
    timer_set(host->fairness->turn, NEVER);
}

void worker_fairness_open(struct host *host)
{
    host->fairness = memory_zeroed(sizeof(*host->fairness));
    host->fairness->turn = timer_new(host, on_turn, host);
}

void worker_fairness_close(struct host *host)
{
    timer_free(host->fairness->turn);
    free(host->fairness);
}
