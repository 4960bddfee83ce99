#include "host/engine/run.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/map.h"
#include "common/memory.h"
#include "common/moves.h"
#include "host/base/store_client.h"
#include "host/base/timer.h"
#include "host/engine/run_mail.h"
#include "host/engine/run_save.h"
#include "host/engine/run_unload.h"

#include <inttypes.h>
#include <stdlib.h>

struct runs {
    struct map by_token, by_row;
    TAILQ_HEAD(, run) marked;
    size_t count;
};

static const struct moves_row states[] = {
    [RUN_LOADING] = {"loading", MOVE_TO(RUN_LIVE) | MOVE_TO(RUN_OVER)},
    [RUN_LIVE] = {"live", MOVE_TO(RUN_STOPPING) | MOVE_TO(RUN_FINISHING)},
    [RUN_STOPPING] = {"stopping", MOVE_TO(RUN_OVER)},
    [RUN_FINISHING] = {"finishing", MOVE_TO(RUN_OVER)},
    [RUN_OVER] = {"over", 0},
};

static void enter(struct run *run, enum run_state state)
{
    moves_check(states, run->state, state, "the run of %s", run->id);
    run->state = state;
}

struct row_key {
    char text[17];
};

static struct row_key row_key(store_row row)
{
    struct row_key key;
    (void)snprintf(key.text, sizeof(key.text), "%" PRIx64, (uint64_t)row);
    return key;
}

struct run *run_by_token(const struct host *host, const char *token)
{
    return map_get(&host->runs->by_token, token);
}

struct run *run_by_row(const struct host *host, store_row row)
{
    return map_get(&host->runs->by_row, row_key(row).text);
}

struct run *run_ref(struct run *run)
{
    run->references++;
    return run;
}

void run_unref(struct run *run)
{
    if (--run->references > 0)
        return;
    run->host->runs->count--;
    worker_unref(run->worker);
    timer_free(run->timer);
    standing_clear(&run->standing);
    free(run->crash);
    free(run->id);
    free(run);
}

void run_mark(struct run *run)
{
    if (run->marked)
        return;
    run->marked = true;
    run_ref(run);
    TAILQ_INSERT_TAIL(&run->host->runs->marked, run, in_marked);
}

static void mark_entry(const char *key, void *run, void *context)
{
    (void)key, (void)context;
    run_mark(run);
}

void runs_review(struct host *host)
{
    map_each(&host->runs->by_token, mark_entry, NULL);
}

bool runs_settle(struct host *host)
{
    struct runs *runs = host->runs;
    bool any = !TAILQ_EMPTY(&runs->marked);
    for (struct run *run; (run = TAILQ_FIRST(&runs->marked));) {
        TAILQ_REMOVE(&runs->marked, run, in_marked);
        run->marked = false;
        run_unload_review(run);
        run_unref(run);
    }
    return any;
}

void run_standing(const struct run *run, struct standing *standing)
{
    flow_standing(run->flow, standing);
    /* A drained flow looks idle because it holds its calls back. The next run must make them. */
    if (run->unload.draining && standing->status == INSTANCE_IDLE)
        standing->status = INSTANCE_EXECUTING;
}

void run_progressed(struct run *run)
{
    if (!run->apart)
        return;
    run->apart = run->worker->slots.apart = false;
    pool_mark(run->worker->pool);
}

static void on_abandoned(struct call *call)
{
    run_stop(call->holder, RELEASE_CRASH, "a process of the run died while its operation was open");
}

void run_hold_call(struct run *run, struct call *call, bool is_finish)
{
    call->holder = run;
    call->abandoned = on_abandoned;
    LIST_INSERT_HEAD(&run->calls, call, in_holder);
    if (is_finish && !run->finish)
        run->finish = call;
}

static void drop_flow(struct run *run)
{
    flow_free(run->flow);
    run->flow = NULL;
    if (run_by_row(run->host, run->row) == run)
        map_remove(&run->host->runs->by_row, row_key(run->row).text);
}

static void drop_calls(struct run *run)
{
    for (struct call *call; (call = LIST_FIRST(&run->calls));) {
        LIST_REMOVE(call, in_holder);
        call_drop(call);
    }
    run->finish = NULL;
}

static void free_slot(struct run *run)
{
    struct worker *worker = run->worker;
    map_remove(&run->host->runs->by_token, run->token);
    timer_set(run->timer, NEVER);
    TAILQ_REMOVE(&worker->slots.runs, run, in_worker);
    worker->slots.apart &= !run->apart;
    if (--worker->slots.running == 0)
        worker_set_idle_since(worker, clock_monotonic());
    pool_mark(worker->pool);
}

void run_stop(struct run *run, enum store_release release, const char *crash)
{
    if (run->state == RUN_LIVE)
        run_save_decisions(run);
    if (run->state != RUN_LIVE)
        return;
    run->release = flow_over(run->flow) ? RELEASE_UNLOAD : release;
    if (run->release == RELEASE_UNLOAD) {
        run_standing(run, &run->standing);
        run->worker->slots.vacating++;
    } else if (run->release == RELEASE_CRASH) {
        run->crash = memory_string(crash);
    }
    enter(run, RUN_STOPPING);
    drop_flow(run);
    drop_calls(run);
    worker_push(run->worker, "unload", json_pack("{s:s}", "token", run->token), NULL);
    run->end_by = clock_after(clock_monotonic(), run->worker->pool->service->stop_timeout);
    run_mark(run);
}

void run_ended(struct run *run)
{
    run->worker->slots.vacating -= run->release == RELEASE_UNLOAD;
    enter(run, RUN_OVER);
    if (run->release != RELEASE_NONE)
        run_save_release(run, &run->standing);
    free_slot(run);
    run_unref(run);
}

void run_finishing(struct run *run)
{
    enter(run, RUN_FINISHING);
    run->worker->slots.finishing++;
    drop_flow(run);
    free_slot(run);
}

void run_finished(struct run *run)
{
    enter(run, RUN_OVER);
    run->worker->slots.finishing--;
    pool_mark(run->worker->pool);
    drop_calls(run);
    run_unref(run);
}

void runs_revoke(struct worker *worker)
{
    for (struct run *run = TAILQ_FIRST(&worker->slots.runs), *next; run; run = next) {
        next = TAILQ_NEXT(run, in_worker);
        run_stop(run, RELEASE_NONE, NULL);
    }
}

void runs_worker_gone(struct worker *worker)
{
    for (struct run *run = TAILQ_FIRST(&worker->slots.runs), *next; run; run = next) {
        next = TAILQ_NEXT(run, in_worker);
        /* When the whole worker crashed, the store decides which of its instances to blame. */
        if (run->release == RELEASE_CRASH && worker->blame == WORKER_CRASHED)
            run->release = RELEASE_NONE;
        run_ended(run);
    }
}

static void on_timer(void *context)
{
    run_mark(context);
}

static struct run *create(struct worker *worker, const struct store_loaded *loaded, bool apart)
{
    struct run *run = memory_zeroed(sizeof(*run));
    run->host = worker->pool->host;
    run->worker = worker_ref(worker);
    run->references = 1;
    id_random(run->token);
    run->id = memory_string(loaded->instance.id);
    run->row = loaded->row;
    run->fence = loaded->fence;
    run->apart = apart;
    run_save_begin(run, loaded->signal);
    run_mail_begin(run, loaded->signal);
    run_unload_begin(run);
    run->timer = timer_new(run->host, on_timer, run);
    TAILQ_INSERT_TAIL(&worker->slots.runs, run, in_worker);
    worker->slots.apart |= apart;
    worker->slots.running++;
    worker->slots.begun++;
    worker->counters->runs++;
    run->host->runs->count++;
    return run;
}

static void suspend_unreadable(struct run *run, const struct error *error)
{
    run->release = RELEASE_UNLOAD;
    run->worker->slots.vacating++;
    run->standing = (struct standing){.status = INSTANCE_SUSPENDED,
                                      .next_timer = NEVER,
                                      .suspension = SUSPENSION_ERROR,
                                      .reason = memory_string(error->message)};
    run_ended(run);
}

static void hand_over(struct run *run, struct blob *input, int64_t scheduled)
{
    struct worker *worker = run->worker;
    enter(run, RUN_LIVE);
    map_put(&run->host->runs->by_token, run->token, run);
    map_put(&run->host->runs->by_row, row_key(run->row).text, run);
    worker_push(worker, "run",
                json_pack("{s:s,s:s,s:s,s:I,s:o*,s:o*}", "token", run->token, "instance", run->id,
                          "type", worker->pool->address.type, "fence", (json_int_t)run->fence,
                          "replaying", run->replayed ? json_true() : NULL, "scheduled_at",
                          scheduled ? json_integer(scheduled) : NULL),
                worker->wants_input ? input : NULL);
    run_mark(run);
}

static void count_try(void *context, int64_t duration, bool failed)
{
    struct counters *counters = context;
    counters_add_time(&counters->tries, duration * 1000);
    counters->failed_tries += failed;
}

void run_begin(struct worker *worker, struct store_loaded *loaded, bool apart)
{
    /* The instance is unlocked when the worker's owner is dropped, which is already queued. */
    if (worker->state == WORKER_GONE)
        return;
    struct run *run = create(worker, loaded, apart);
    if (worker->state != WORKER_READY || !host_takes_work(run->host)) {
        run->release = RELEASE_BLAMELESS;
        run_ended(run);
        return;
    }
    struct blob *input = blob_ref(loaded->instance.input);
    run->replayed = loaded->instance.record_count;
    int64_t scheduled = loaded->instance.scheduled;
    struct flow_options options = {.suspend_on_error = worker->pool->service->suspend_on_error,
                                   .seed = id_random_number(),
                                   .on_try = count_try,
                                   .context = worker->counters};
    struct error error;
    run->flow = flow_load(&loaded->instance, &options, store_client_now(run->host), &error);
    if (run->flow)
        hand_over(run, input, scheduled);
    else
        suspend_unreadable(run, &error);
    blob_unref(input);
}

size_t runs_count(const struct host *host)
{
    return host->runs->count;
}

void runs_open(struct host *host)
{
    host->runs = memory_zeroed(sizeof(*host->runs));
    TAILQ_INIT(&host->runs->marked);
}

void runs_close(struct host *host)
{
    map_clear(&host->runs->by_token, NULL);
    map_clear(&host->runs->by_row, NULL);
    free(host->runs);
}
