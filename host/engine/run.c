#include "host/engine/run.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/map.h"
#include "common/memory.h"
#include "common/moves.h"
#include "common/text.h"
#include "host/base/store_client.h"
#include "host/base/timer.h"
#include "host/engine/lease.h"
#include "host/engine/run_grant.h"
#include "host/engine/run_mail.h"
#include "host/engine/run_push.h"
#include "host/engine/run_save.h"
#include "host/engine/run_unload.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Code outside a step that has gone this long without a save is taken to be doing real work. */
#define LONG_CODE_MS 500

/* A worker has this long beyond kill_grace to say that a run's processes are dead. */
#define KILL_MARGIN_MS 1000

#define MOST_PARTING_WARNINGS 8

/* See struct flow_options. */
#define SPARE_BYTES ((size_t)256 << 10)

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
    budget_set(&run->saved.unsaved, 0);
    worker_unref(run->worker);
    timer_free(run->timer);
    standing_clear(&run->standing);
    changes_clear(&run->parting);
    free(run->crash);
    free(run->id);
    free(run);
}

void run_submit(const struct run *run, struct store_op *op,
                void (*done)(struct store_op *op, void *context), void *context)
{
    store_client_share(op, run->work->counters, run->id);
    store_client_submit(run->host, op, done, context);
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
    (run->release == RELEASE_UNLOAD ? flow_standing : flow_standing_briefly)(run->flow, standing);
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

void run_pinned(struct run *run)
{
    if (run->pinned || (run->state != RUN_LIVE && run->state != RUN_LOADING))
        return;
    run->pinned = true;
    run->worker->slots.pinned++;
    pool_mark(run->worker->pool);
}

static void on_abandoned(struct call *call)
{
    struct run *run = call->holder;
    /* In a restart the connections of a run are closed on purpose, and the next host takes it over.
     */
    if (!run->host->handing_over)
        run_cut_off(run, RELEASE_CRASH, "a process of the run died while its operation was open",
                    run->work->service->stop_timeout);
}

void run_hold_call(struct run *run, struct call *call, bool is_finish)
{
    call->holder = run;
    call->abandoned = on_abandoned;
    LIST_INSERT_HEAD(&run->calls, call, in_holder);
    if (is_finish && !run->finish)
        run->finish = call;
}

void run_weigh(struct run *run)
{
    budget_set(&run->hold, flow_bytes(run->flow));
}

static void drop_flow(struct run *run)
{
    budget_set(&run->hold, 0);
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
    worker->slots.pinned -= run->pinned;
    if (--worker->slots.running == 0)
        worker_set_idle_since(worker, clock_monotonic());
    pool_mark(worker->pool);
}

void run_push_unload(struct run *run)
{
    worker_push(run->worker, "unload",
                json_pack("{s:s,s:o*}", "token", run->token, "grace",
                          run->grace ? json_integer(run->grace) : NULL),
                NULL);
}

void run_warn_at_release(struct run *run, const char *kind, const char *message)
{
    if (run->parting.warning_count < MOST_PARTING_WARNINGS)
        changes_warn(&run->parting, kind, message);
}

/* How a run is to be stopped. The last two count from now. */
struct stop {
    enum store_release release;
    const char *why;
    int64_t grace;
    int64_t until_overdue, patience;
};

static void stop(struct run *run, struct stop how)
{
    if (run->state != RUN_LIVE)
        return;
    run->release = flow_over(run->flow) ? RELEASE_UNLOAD : how.release;
    if (run->release == RELEASE_UNLOAD) {
        run_standing(run, &run->standing);
        run->worker->slots.vacating++;
    } else {
        run->crash = memory_string(how.why);
    }
    enter(run, RUN_STOPPING);
    drop_flow(run);
    drop_calls(run);
    run->grace = how.grace;
    run_push_unload(run);
    int64_t now = clock_monotonic();
    run->end_by = clock_after(now, MAX(how.until_overdue, how.patience));
    /* Rouse cannot kill a worker that was started by hand, so there is no gain in hurrying. */
    run->overdue_at =
        worker_by_hand(run->worker) ? run->end_by : clock_after(now, how.until_overdue);
    run_mark(run);
}

static bool is_in_long_code(const struct run *run)
{
    int64_t since = MAX(run->saved.committed_at, run->unload.woken_at);
    /* A stranded flow always looks busy. Its code is at work if it keeps the run with no step. */
    if (run->stranded &&
        (run->was_idle || flow_step_running(run->flow) || run->worker->state != WORKER_READY))
        return false;
    if (run->stranded)
        since = MAX(since, run->worker->ready_at);
    return flow_code_running(run->flow) && clock_monotonic() - since >= LONG_CODE_MS;
}

/* Saves what the run has decided, and with `cut_off` what it was doing. */
static void save_last(struct run *run, bool cut_off, const char *why)
{
    if (run->state != RUN_LIVE)
        return;
    if (cut_off)
        flow_note_tries(run->flow);
    if (cut_off && is_in_long_code(run)) {
        char *message =
            memory_format("code outside a step was cut off, and runs again from the top: %s",
                          why ? why : "its worker ended");
        flow_warn(run->flow, "cut_off", message);
        free(message);
    }
    run_save_decisions(run);
}

void run_stop(struct run *run, enum store_release release, const char *why)
{
    int64_t timeout = run->work->service->stop_timeout;
    save_last(run, release != RELEASE_UNLOAD, why);
    stop(run, (struct stop){release, why, .until_overdue = timeout});
}

/* The script worker signals a run's processes itself. A library can only ask its code to stop, so
 * when there is no time for that, the whole worker is signalled at once. */
static void stop_with_grace(struct run *run, enum store_release release, const char *why,
                            int64_t patience)
{
    if (run->state != RUN_LIVE)
        return;
    const struct work *work = run->work;
    int64_t grace = work->service->kill_grace;
    bool executing = run->stranded || flow_step_running(run->flow) || flow_code_running(run->flow);
    int64_t until_overdue = strcmp(work->address.kind, "script") == 0 || !executing
                                ? clock_after(grace, KILL_MARGIN_MS)
                                : MIN(grace, patience);
    stop(run, (struct stop){release, why, executing ? grace : 0, until_overdue, patience});
}

void run_cut_off(struct run *run, enum store_release release, const char *why, int64_t patience)
{
    save_last(run, true, why);
    stop_with_grace(run, release, why, patience);
}

/* The store takes nothing more for a terminated instance but its release, so the notes go with
 * that.
 */
void run_terminated(struct run *run)
{
    if (run->state != RUN_LIVE)
        return;
    struct flow_decisions decisions = {0};
    flow_note_tries(run->flow);
    flow_take(run->flow, &decisions);
    run->parting.tries = decisions.changes.tries;
    run->parting.try_count = decisions.changes.try_count;
    decisions.changes.tries = NULL;
    decisions.changes.try_count = 0;
    flow_decisions_clear(&decisions);
    stop_with_grace(run, RELEASE_BLAMELESS, "it was terminated", run->work->service->stop_timeout);
}

void run_give_up(struct run *run)
{
    const struct config_service *service = run->work->service;
    save_last(run, false, NULL);
    stop(run, (struct stop){RELEASE_UNLOAD, .grace = service->kill_grace,
                            .patience = service->stop_timeout});
}

void run_ended(struct run *run)
{
    run->worker->slots.vacating -= run->release == RELEASE_UNLOAD;
    enter(run, RUN_OVER);
    if (run->release != RELEASE_NONE)
        run_save_release(run, &run->standing, &run->parting);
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

void runs_stop_unpinned(struct worker *worker)
{
    for (struct run *run = TAILQ_FIRST(&worker->slots.runs), *next; run; run = next) {
        next = TAILQ_NEXT(run, in_worker);
        if (!run->pinned)
            run_stop(run, RELEASE_BLAMELESS, "this machine could not renew its lease in time");
    }
}

void runs_revoke(struct worker *worker)
{
    for (struct run *run = TAILQ_FIRST(&worker->slots.runs), *next; run; run = next) {
        next = TAILQ_NEXT(run, in_worker);
        run_stop(run, RELEASE_NONE, worker->cause);
    }
}

int runs_executing(const struct worker *worker)
{
    int count = 0;
    const struct run *run;
    TAILQ_FOREACH (run, &worker->slots.runs, in_worker)
        count += run->saved.status == INSTANCE_EXECUTING;
    return count;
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

static struct run *create(struct worker_owner *owner, const struct store_loaded *loaded, bool apart)
{
    struct worker *worker = owner->worker;
    struct run *run = memory_zeroed(sizeof(*run));
    run->host = worker->pool->host;
    run->worker = worker_ref(worker);
    run->owner = owner;
    run->work = owner->work;
    run->references = 1;
    (void)snprintf(run->token, sizeof(run->token), "%s-%" PRIx64 "-%" PRIx64, worker->token_key,
                   (uint64_t)loaded->row, (uint64_t)loaded->fence);
    run->id = memory_string(loaded->instance.id);
    run->row = loaded->row;
    run->fence = loaded->fence;
    run->apart = apart;
    run_save_begin(run, loaded);
    run_mail_begin(run, loaded->signal);
    run_unload_begin(run);
    run->timer = timer_new(run->host, on_timer, run);
    TAILQ_INSERT_TAIL(&worker->slots.runs, run, in_worker);
    worker->slots.apart |= apart;
    worker->slots.running++;
    worker->slots.begun++;
    run->work->counters->runs++;
    run->host->runs->count++;
    if (loaded->pinned)
        run_pinned(run);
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

static void go_live(struct run *run)
{
    enter(run, RUN_LIVE);
    budget_assign(&run->hold, budget_of_service(run->host, run->work->address.type, BUDGET_KEPT));
    run_weigh(run);
    map_put(&run->host->runs->by_token, run->token, run);
    map_put(&run->host->runs->by_row, row_key(run->row).text, run);
    run_mark(run);
}

static void push_run(struct run *run, struct blob *input, int64_t scheduled, const char *headers)
{
    struct worker *worker = run->worker;
    struct run_push push = {.token = run->token,
                            .instance = run->id,
                            .fence = run->fence,
                            .scheduled = scheduled,
                            .headers = headers,
                            .replaying = run->replayed,
                            .flow = run->flow};
    json_t *fields = run_push_fields(run->host, run->work->service, &push);
    /* The worker's $ROUSE_FOLDERS is that of its pool's first type. */
    if (!worker_by_hand(worker) &&
        strcmp(run->work->address.type, worker->pool->address.type) != 0) {
        char *name = config_folder_name(run->work->service);
        json_object_set_new(fields, "folders", json_string(name));
        free(name);
    }
    struct frame frame = {fields, worker->terms.wants_input ? blob_ref(input) : NULL};
    flow_offer(run->flow, &frame);
    run_grant_add(run, &(struct flow_answer){.frame = frame});
    worker_push(worker, "run", frame.header, frame.payload);
    blob_unref(frame.payload);
}

static void count_try(void *context, int64_t duration, bool failed)
{
    struct counters *counters = context;
    counters_add_time(&counters->tries, duration * 1000);
    counters->failed_tries += failed;
}

static bool load_flow(struct run *run, struct store_loaded *loaded, struct error *error)
{
    const struct config_service *service = run->work->service;
    run->replayed = loaded->instance.record_count;
    struct flow_options options = run_push_options(run->host, service);
    options.stranded = run->stranded;
    options.offers = run->worker->terms.takes_offers && !run->stranded;
    if (run->worker->terms.takes_grants && !run->stranded) {
        options.forecast = &run->worker->forecast;
        options.program = text_hash(run->work->address.type);
    }
    options.spare_bytes = SPARE_BYTES;
    options.on_try = count_try;
    options.context = run->work->counters;
    run->flow = flow_load(&loaded->instance, &options, store_client_now(run->host), error);
    return run->flow != NULL;
}

void run_begin(struct worker_owner *owner, struct store_loaded *loaded, bool apart)
{
    const struct worker *worker = owner->worker;
    /* The instance is unlocked when the worker's owner is dropped, which is already queued. */
    if (worker->state == WORKER_GONE)
        return;
    struct run *run = create(owner, loaded, apart);
    /* A worker that was spared when the lease lapsed may get a claim that was made before. */
    bool leased = lease_holds(run->host) || run->host->config->sole_machine;
    if (worker->state != WORKER_READY || !host_takes_work(run->host) || !leased) {
        run->release = RELEASE_BLAMELESS;
        run_ended(run);
        return;
    }
    struct blob *input = blob_ref(loaded->instance.input);
    int64_t scheduled = loaded->instance.scheduled;
    char *headers = memory_string(loaded->instance.headers);
    struct error error;
    if (load_flow(run, loaded, &error)) {
        go_live(run);
        push_run(run, input, scheduled, headers);
    } else {
        suspend_unreadable(run, &error);
    }
    blob_unref(input);
    free(headers);
}

void run_adopt(struct worker_owner *owner, struct store_loaded *loaded)
{
    struct run *run = create(owner, loaded, false);
    run->stranded = true;
    run->was_idle = loaded->idle;
    struct error error;
    if (load_flow(run, loaded, &error)) {
        go_live(run);
        run_mail_fetch(run);
        return;
    }
    /* Something of the run may be executing, so its lock is left to the dropping of the owner. */
    run_ended(run);
    worker_stop(owner->worker, error.message);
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
