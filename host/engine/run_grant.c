#include "host/engine/run_grant.h"

#include "common/clock.h"
#include "common/memory.h"
#include "host/base/store_client.h"
#include "host/base/timer.h"
#include "host/engine/run_unload.h"

#include <stdlib.h>

#define LIFE_MS 20

/* A call that waits for grants to lapse. */
struct held_call {
    struct call *call;
    struct timer *timer;
    int64_t until;
    LIST_ENTRY(held_call) in_all;
};

struct run_grants {
    int64_t until; /* when the newest lapses */
    LIST_HEAD(, held_call) held;
};

void run_grant_add(struct run *run, const struct flow_answer *answer)
{
    /* What is being fetched may be a cancel. */
    if (run->state != RUN_LIVE || !run->worker->terms.takes_grants || run->mail.fetching ||
        run_unload_is_near(run))
        return;
    int64_t now = clock_monotonic();
    struct flow_span life = {now, now + LIFE_MS};
    if (flow_grant(run->flow, answer, life, store_client_now(run->host)))
        run->host->run_grants->until = life.until;
}

static void release(struct held_call *held)
{
    LIST_REMOVE(held, in_all);
    call_reply(held->call, NULL, NULL);
    timer_free(held->timer);
    free(held);
}

/* The loop's clock may be a little behind, so its timers can come early. */
static void review(void *context)
{
    struct held_call *held = context;
    int64_t left = held->until - clock_monotonic();
    if (left > 0)
        timer_set(held->timer, left);
    else
        release(held);
}

void run_grant_acknowledge(struct call *call)
{
    struct run_grants *grants = call->host->run_grants;
    struct held_call *held = memory_zeroed(sizeof(*held));
    *held = (struct held_call){call, timer_new(call->host, review, held), grants->until};
    LIST_INSERT_HEAD(&grants->held, held, in_all);
    review(held);
}

void run_grants_open(struct host *host)
{
    host->run_grants = memory_zeroed(sizeof(*host->run_grants));
}

void run_grants_close(struct host *host)
{
    for (struct held_call *held = LIST_FIRST(&host->run_grants->held), *next; held; held = next) {
        next = LIST_NEXT(held, in_all);
        release(held);
    }
    free(host->run_grants);
}
