#include "host/engine/run_unload.h"

#include "common/clock.h"
#include "common/duration.h"
#include "common/memory.h"
#include "host/base/store_client.h"
#include "host/base/timer.h"
#include "host/engine/run_save.h"

#include <stdlib.h>
#include <sys/param.h>

#define STAY_MS_PER_RECORD 10

/* Each review_ function returns how long it is until the run needs another review, or NEVER. */

static const struct config_service *service_of(const struct run *run)
{
    return run->worker->pool->service;
}

static int64_t time_left(int64_t deadline)
{
    return timer_delay(deadline, clock_monotonic());
}

static int64_t review_deadline_to_stop(struct run *run, int64_t deadline)
{
    int64_t left = time_left(deadline);
    if (left > 0)
        return left;
    char text[DURATION_TEXT_SIZE];
    char *cause = memory_format("instance %s did not stop within stop_timeout (%s)", run->id,
                                duration_format(service_of(run)->stop_timeout, text));
    worker_kill(run->worker, cause, WORKER_BLAMELESS);
    free(cause);
    return NEVER;
}

static int64_t review_ownership(struct run *run)
{
    int64_t timeout = service_of(run)->ownership_timeout;
    int64_t since = MAX(run->saved.committed_at, run->unload.woken_at);
    /* The time that a save spends in the store does not count against the run. */
    int64_t left = run->saved.newest ? NEVER : time_left(clock_after(since, timeout));
    if (left > 0)
        return left;
    char text[DURATION_TEXT_SIZE];
    char *crash = memory_format("ownership_lost: it executed for over ownership_timeout (%s) "
                                "without a save",
                                duration_format(timeout, text));
    run_stop(run, RELEASE_CRASH, crash);
    free(crash);
    return NEVER;
}

static int64_t review_draining(struct run *run)
{
    if (!run->unload.draining) {
        run->unload.draining = true;
        flow_drain(run->flow);
    }
    if (!flow_step_running(run->flow)) {
        run_stop(run, RELEASE_UNLOAD, NULL);
        return NEVER;
    }
    if (run->host->stopping && run->unload.drain_by == NEVER)
        run->unload.drain_by = clock_after(clock_monotonic(), service_of(run)->stop_timeout);
    int64_t to_stop = review_deadline_to_stop(run, run->unload.drain_by);
    int64_t to_own = run->state == RUN_LIVE ? review_ownership(run) : NEVER;
    return MIN(to_stop, to_own);
}

static bool must_leave(const struct run *run)
{
    const struct worker *worker = run->worker;
    /* A run leaves a worker that is being replaced only once it has recorded something or waits.
     * Otherwise frequent recycling could keep an instance from ever making progress. */
    bool displaced = worker->recycle.term == WORKER_LEAVING &&
                     (run->saved.progressed || run->saved.status == INSTANCE_IDLE);
    return !host_takes_work(run->host) || run->mail.suspend_asked || displaced;
}

/* An idle run with a long journal stays loaded for longer. Replaying it after each short wait would
 * cost time in proportion to the square of its length. */
static int64_t time_to_stay(const struct run *run)
{
    int64_t configured = service_of(run)->unload_after;
    return configured ? MAX(configured, (int64_t)run->replayed * STAY_MS_PER_RECORD) : 0;
}

static int64_t review_idle(struct run *run, int64_t to_timer)
{
    if (run->unload.idle_since == NEVER) {
        run->unload.idle_since = clock_monotonic();
        pool_mark(run->worker->pool);
    }
    int64_t left = time_left(clock_after(run->unload.idle_since, time_to_stay(run)));
    bool timer_far_off = to_timer != NEVER && to_timer > left && !run->saved.awaits_messages;
    if (left > 0 && !timer_far_off && !run->mail.unload_asked && !must_leave(run))
        return left;
    run_stop(run, RELEASE_UNLOAD, NULL);
    return NEVER;
}

static int64_t review_executing(struct run *run)
{
    if (run->unload.idle_since != NEVER) {
        run->unload.idle_since = NEVER;
        run->unload.woken_at = clock_monotonic();
    }
    return run->unload.draining || must_leave(run) ? review_draining(run) : review_ownership(run);
}

static int64_t review_live(struct run *run)
{
    int64_t now = store_client_now(run->host);
    if (flow_next_timer(run->flow) <= now)
        flow_tick(run->flow, now);
    run_save_decisions(run);
    if (run->state != RUN_LIVE)
        return NEVER;
    bool to_replay = run->host->replay_always && run->saved.progressed && !run->finish &&
                     run->saved.status == INSTANCE_EXECUTING && !flow_step_running(run->flow);
    if (flow_over(run->flow) || to_replay) {
        run_stop(run, RELEASE_UNLOAD, NULL);
        return NEVER;
    }
    int64_t to_timer = timer_delay(flow_next_timer(run->flow), now);
    int64_t to_review =
        run->saved.status == INSTANCE_IDLE ? review_idle(run, to_timer) : review_executing(run);
    return MIN(to_timer, to_review);
}

void run_unload_begin(struct run *run)
{
    run->unload = (struct run_unload){.idle_since = NEVER, .drain_by = NEVER};
}

void run_unload_review(struct run *run)
{
    int64_t delay = run->state == RUN_LIVE ? review_live(run) : NEVER;
    if (run->state == RUN_STOPPING)
        delay = review_deadline_to_stop(run, run->end_by);
    if (run->state == RUN_LIVE || run->state == RUN_STOPPING)
        timer_set(run->timer, delay);
}

int run_unload_evict(struct worker *worker, int count)
{
    int evicted = 0;
    for (struct run *run = TAILQ_FIRST(&worker->slots.runs), *next; run && evicted < count;
         run = next) {
        next = TAILQ_NEXT(run, in_worker);
        if (run->state == RUN_LIVE && run->unload.idle_since != NEVER && !run->mail.fetching &&
            !run->marked) {
            run_stop(run, RELEASE_UNLOAD, NULL);
            evicted++;
        }
    }
    return evicted;
}
