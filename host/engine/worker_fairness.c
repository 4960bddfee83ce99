#include "host/engine/worker_fairness.h"

#include "common/clock.h"
#include "common/memory.h"
#include "host/base/timer.h"

#include <stdlib.h>

/* Long enough that busy services which take turns still get work done. */
#define TURN_MS 1000

struct crowding {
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
        crowding_notice(context);
}

void crowding_notice(struct host *host)
{
    if (!crowding_wants_room(host))
        timer_set(host->crowding->turn, TURN_MS);
    pools_review(host);
}

bool crowding_wants_room(const struct host *host)
{
    return timer_pending(host->crowding->turn);
}

void crowding_room_made(struct host *host)
{
    timer_set(host->crowding->turn, NEVER);
}

void crowding_open(struct host *host)
{
    host->crowding = memory_zeroed(sizeof(*host->crowding));
    host->crowding->turn = timer_new(host, on_turn, host);
}

void crowding_close(struct host *host)
{
    timer_free(host->crowding->turn);
    free(host->crowding);
}
