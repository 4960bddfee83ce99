#include "host/engine/run_unload.h"

#include "common/clock.h"
#include "common/duration.h"
#include "common/memory.h"
#include "host/base/store_client.h"
#include "host/base/timer.h"
#include "host/engine/run_fetch.h"
#include "host/engine/run_save.h"

#include <stdlib.h>
#include <sys/param.h>

#define STAY_MS_PER_RECORD 10

/* Each review_ function returns how long it is until the run needs another review, or NEVER. */

static const struct config_service *service_of(const struct run *run)
{
    return run->work->service;
}

static int64_t time_left(int64_t deadline)
{
    return timer_delay(deadline, clock_monotonic());
}

static void stop_worker(const struct run *run)
{
    char *cause = memory_format("instance %s did not stop in time", run->id);
    worker_stop(run->worker, cause);
    free(cause);
}

static int64_t review_stopping(struct run *run)
{
    int64_t until_overdue = time_left(run->overdue_at), left = time_left(run->end_by);
    if (left <= 0) {
        stop_worker(run);
        return NEVER;
    }
    if (until_overdue > 0)
        return until_overdue;
    worker_condemn(run->worker);
    pool_mark(run->worker->pool);
    return left;
}

void run_unload_review_worker(struct worker *worker)
{
    if (worker->recycle.stage != WORKER_LEAVING || worker->slots.running == 0 ||
        worker->slots.finishing > 0)
        return;
    const struct run *run;
    TAILQ_FOREACH (run, &worker->slots.runs, in_worker)
        if (run->state != RUN_STOPPING || time_left(run->overdue_at) > 0)
            return;
    stop_worker(TAILQ_FIRST(&worker->slots.runs));
}

static int64_t review_ownership(struct run *run)
{
    int64_t timeout = service_of(run)->ownership_timeout;
    int64_t since = MAX(run->saved.committed_at, run->unload.woken_at);
    /* The time that a save or a fetch spends in the store does not count against the run. */
    int64_t left =
        run->saved.newest || run->fetching ? NEVER : time_left(clock_after(since, timeout));
    if (left > 0)
        return left;
    /* Nor does the time in which its requests may have gone unread for want of room. */
    if (budget_share_waits(budget_of_service(run->host, run->work->address.type, BUDGET_PASSING))) {
        run->unload.woken_at = clock_monotonic();
        return timeout;
    }
    char text[DURATION_TEXT_SIZE];
    char *crash = memory_format("ownership_lost: it executed for over ownership_timeout (%s) "
                                "without a save",
                                duration_format(timeout, text));
    run_cut_off(run, RELEASE_CRASH, crash, service_of(run)->stop_timeout);
    free(crash);
    return NEVER;
}

/* Cuts the run off once it has been told to leave and its time for that is up. */
static int64_t review_time_to_leave(struct run *run)
{
    const struct config_service *service = service_of(run);
    bool stops = worker_must_stop(run->worker), overdue = flow_overdue(run->flow);
    /* An operator's suspend waits for a step, but not for other code, which may never end. */
    bool suspends = run->mail.suspend_asked && !run->stranded && !flow_step_running(run->flow);
    if (stops || overdue || suspends) {
        int64_t allowed = stops || overdue ? service->stop_timeout : service->kill_grace;
        run->unload.drain_by = MIN(run->unload.drain_by, clock_after(clock_monotonic(), allowed));
    } else {
        /* What told it to leave has been called off, such as a restart that was refused. */
        run->unload.drain_by = NEVER;
    }
    int64_t left = time_left(run->unload.drain_by);
    if (left > 0)
        return left;
    if (stops || overdue)
        run_cut_off(run, RELEASE_BLAMELESS,
                    stops ? "the daemon stopped, and it had not ended within stop_timeout"
                          : "another of its steps would not stop",
                    0);
    else
        run_cut_off(run, RELEASE_BLAMELESS, "an operator suspended it", service->stop_timeout);
    return NEVER;
}

static int64_t review_deadlines(struct run *run)
{
    int64_t to_leave = review_time_to_leave(run);
    int64_t to_own = run->state == RUN_LIVE ? review_ownership(run) : NEVER;
    return MIN(to_leave, to_own);
}

static int64_t review_draining(struct run *run)
{
    if (!run->unload.draining) {
        run->unload.draining = true;
        flow_drain(run->flow);
    }
    if (flow_step_running(run->flow) || flow_code_running(run->flow))
        return review_deadlines(run);
    run_stop(run, RELEASE_UNLOAD, NULL);
    return NEVER;
}

static bool must_leave(const struct run *run)
{
    const struct worker *worker = run->worker;
    /* A run leaves a worker that is being replaced, or a host that is short of memory, only once it
     * has recorded something or waits. Otherwise it might never make progress. */
    bool displaced = (worker->recycle.stage == WORKER_LEAVING || budget_is_overdrawn(&run->hold)) &&
                     (run->saved.progressed || run->saved.status == INSTANCE_IDLE);
    return !host_takes_work(run->host) || worker_must_stop(worker) || run->mail.suspend_asked ||
           displaced;
}

bool run_unload_is_near(const struct run *run)
{
    return run->unload.draining || must_leave(run) || run->host->replay_always;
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
    bool in_the_way = run->hold.bytes > BUDGET_SMALL_BYTES && budget_half_waits(run->hold.share);
    if (left > 0 && !timer_far_off && !in_the_way && !run->mail.unload_asked && !must_leave(run))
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
    run_fetch(run);
    int64_t to_timer = timer_delay(flow_next_timer(run->flow), now);
    if (flow_overdue(run->flow)) {
        worker_condemn(run->worker);
        if (!flow_step_running(run->flow)) {
            run_give_up(run);
            return NEVER;
        }
    }
    /* Only its worker knows when the last try of a stranded run has been handed in. */
    if (run->stranded || flow_overdue(run->flow)) {
        int64_t to_review = review_deadlines(run);
        return MIN(to_timer, to_review);
    }
    bool to_replay = run->host->replay_always && run->saved.progressed && !run->finish &&
                     run->saved.status == INSTANCE_EXECUTING && !flow_step_running(run->flow);
    if (flow_over(run->flow) || to_replay) {
        run_stop(run, RELEASE_UNLOAD, NULL);
        return NEVER;
    }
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
    if (run->host->handing_over) {
        if (run->state == RUN_LIVE)
            run_save_decisions(run);
        return;
    }
    int64_t delay = run->state == RUN_LIVE ? review_live(run) : NEVER;
    if (run->state == RUN_STOPPING)
        delay = review_stopping(run);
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
