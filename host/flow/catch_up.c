#include "host/flow/catch_up.h"

#include "common/clock.h"
#include "common/memory.h"
#include "host/flow/decide.h"
#include "host/flow/fetch.h"
#include "host/flow/loss.h"

#include <stdlib.h>

/* Code may run for long between two operations, so a run waits for it only this long. */
#define PATIENCE_MS 10000

/* A scope that has given up its lock is replayed only when it has that again. */
static bool replay_awaits_lock(const struct flow *flow)
{
    const struct node *scope;
    TAILQ_FOREACH (scope, &flow->key_locks.waiting, queue_link)
        if (entry_has(&scope->entry, ENTRY_BEGUN))
            return true;
    return false;
}

/* Code whose answer waits for its turn is about to run, so it counts as running. A lock may be long
 * in coming, so it is waited for only if one of the steps could have been moved. */
static bool is_behind(const struct flow *flow, struct node *const *steps, size_t count)
{
    if (flow->root->unreached_once == 0 ||
        (flow->catch_up.until && model_real_now(flow) >= flow->catch_up.until))
        return false;
    if (flow->executing > 0 || fetch_pending(flow) || flow->order.count > 0)
        return true;
    if (!replay_awaits_lock(flow))
        return false;
    for (size_t i = 0; i < count; i++)
        if (loss_has_like(flow, steps[i]))
            return true;
    return false;
}

bool catch_up_holds(struct flow *flow, struct node *step)
{
    struct catch_up *catch_up = &flow->catch_up;
    if (catch_up->count == 0 && !is_behind(flow, &step, 1))
        return false;
    if (!catch_up->until)
        catch_up->until = model_real_now(flow) + PATIENCE_MS;
    *APPEND(catch_up->steps, catch_up->count) = step;
    decide_busy(flow, &step->busy, true);
    return true;
}

int64_t catch_up_due(const struct flow *flow)
{
    const struct catch_up *held = &flow->catch_up;
    if (held->count == 0)
        return NEVER;
    return is_behind(flow, held->steps, held->count) ? model_clock_time(flow, held->until)
                                                     : flow->now;
}

void catch_up_review(struct flow *flow, void (*go_on)(struct flow *flow, struct node *step))
{
    if (catch_up_due(flow) > flow->now)
        return;
    struct catch_up held = flow->catch_up;
    flow->catch_up = (struct catch_up){.until = held.until};
    for (size_t i = 0; i < held.count; i++) {
        decide_busy(flow, &held.steps[i]->busy, false);
        go_on(flow, held.steps[i]);
    }
    free(held.steps);
}
