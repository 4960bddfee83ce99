#include "host/engine/worker_fairness.h"

#include "common/clock.h"
#include "common/memory.h"
#include "host/base/timer.h"
#include "host/engine/worker_recycle.h"

#include <stdlib.h>

/* A busy worker gives way after this long, so that services which take turns still get work done.
 */
#define TURN_MS 1000

struct worker_fairness {
    struct timer *turn; /* pending while room is wanted */
};

struct choice {
    bool any_waits;
    struct worker *chosen;
    int chosen_spare;
};

static void consider(struct worker *worker, void *context)
{
    struct choice *choice = context;
    choice->any_waits |= worker->state == WORKER_STARTING && worker->pid == 0;
    if (worker->state != WORKER_READY || worker->recycle.stage == WORKER_LEAVING ||
        worker_by_hand(worker))
        return;
    int spare = worker->recycle.stage == WORKER_OUTGOING ? 1 : pool_spare_workers(worker->pool);
    if (spare > choice->chosen_spare || (spare > 0 && spare == choice->chosen_spare &&
                                         worker->ready_at < choice->chosen->ready_at)) {
        choice->chosen = worker;
        choice->chosen_spare = spare;
    }
}

static void on_turn(void *context)
{
    struct choice choice = {0};
    workers_each(context, consider, &choice);
    if (choice.any_waits && choice.chosen)
        worker_recycle_drain(choice.chosen);
    else if (choice.any_waits)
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
