#include "host/engine/worker.h"

#include "common/clock.h"
#include "common/duration.h"
#include "common/limits.h"
#include "common/log.h"
#include "common/map.h"
#include "common/memory.h"
#include "common/moves.h"
#include "common/text.h"
#include "host/base/service.h"
#include "host/base/store_client.h"
#include "host/base/timer.h"
#include "host/engine/lease.h"
#include "host/engine/run.h"
#include "host/engine/run_unload.h"
#include "host/engine/worker_fairness.h"
#include "host/engine/worker_recycle.h"
#include "host/engine/worker_types.h"
#include "host/net/activator_link.h"
#include "host/net/channel.h"
#include "host/net/connection.h"

#include <stdlib.h>
#include <string.h>

#define PINGS_PER_TIMEOUT 3

struct workers {
    struct map by_secret;
    size_t count;
};

bool worker_by_hand(const struct worker *worker)
{
    return worker->secret[0] == '\0';
}

bool worker_alive(const struct worker *worker)
{
    return worker->state == WORKER_READY || worker->state == WORKER_AWAY;
}

bool worker_must_stop(const struct worker *worker)
{
    const struct host *host = worker->pool->host;
    return host->stopping || (host->restarting && !worker->rejoins);
}

/* Takes `fields`, which may be NULL. */
static void tell_activator(const struct worker *worker, const char *op, json_t *fields)
{
    if (worker_by_hand(worker)) {
        json_decref(fields);
        return;
    }
    fields = fields ? fields : json_object();
    json_object_set_new(fields, "worker", json_string(worker->secret));
    activator_link_send(worker->pool->host, op, fields);
}

void worker_push(struct worker *worker, const char *push, json_t *fields, struct blob *payload)
{
    json_t *header = fields ? fields : json_object();
    json_object_set_new_nocheck(header, "push", json_string_nocheck(push));
    if (worker->connection)
        channel_send(connection_channel(worker->connection), header, payload);
    else
        json_decref(header);
}

static const struct moves_row states[] = {
    [WORKER_STARTING] = {"starting", MOVE_TO(WORKER_AWAY) | MOVE_TO(WORKER_READY) |
                                         MOVE_TO(WORKER_RETIRING) | MOVE_TO(WORKER_GONE)},
    [WORKER_AWAY] = {"away", MOVE_TO(WORKER_READY) | MOVE_TO(WORKER_LOST) | MOVE_TO(WORKER_GONE)},
    [WORKER_READY] = {"ready",
                      MOVE_TO(WORKER_RETIRING) | MOVE_TO(WORKER_LOST) | MOVE_TO(WORKER_GONE)},
    [WORKER_RETIRING] = {"retiring", MOVE_TO(WORKER_GONE)},
    [WORKER_LOST] = {"lost", MOVE_TO(WORKER_GONE)},
    [WORKER_GONE] = {"gone", 0},
};

static void enter(struct worker *worker, enum worker_state state)
{
    moves_check(states, worker->state, state, "%s: worker %d", worker->pool->address.type,
                worker->pid);
    worker->state = state;
    timer_set(worker->idle, NEVER);
    timer_set(worker->ping, NEVER);
    timer_set(worker->age, NEVER);
    pool_mark(worker->pool);
}

static void disconnect(struct worker *worker)
{
    if (!worker->connection)
        return;
    connection_set_worker(worker->connection, NULL);
    channel_finish(connection_channel(worker->connection));
    worker->connection = NULL;
}

struct worker *worker_ref(struct worker *worker)
{
    worker->references++;
    return worker;
}

void worker_unref(struct worker *worker)
{
    if (--worker->references > 0)
        return;
    TAILQ_REMOVE(&worker->pool->workers, worker, in_pool);
    if (--worker->pool->host->workers->count == 0)
        store_client_set_workers(worker->pool->host, false);
    pool_mark(worker->pool);
    timer_free(worker->idle);
    timer_free(worker->ping);
    timer_free(worker->age);
    worker_types_clear(worker);
    forecast_clear(&worker->forecast);
    free(worker->cause);
    free(worker);
}

void worker_exited(struct worker *worker, const char *reason, bool blameless)
{
    struct pool *pool = worker->pool;
    if (blameless)
        worker->blame = WORKER_BLAMELESS;
    reason = worker->cause ? worker->cause : reason;
    if (worker->state == WORKER_STARTING) {
        worker->counters->failed_starts += !blameless;
        pool_set_problem(pool, reason);
        pool_pause(pool);
    } else if (worker->state != WORKER_RETIRING) {
        worker->counters->worker_crashes += worker->blame != WORKER_BLAMELESS;
        log_warning("%s: lost worker %d with %d running: %s", pool->address.type, worker->pid,
                    worker->slots.running, reason);
        /* A worker that min_workers keeps up could crash in a tight loop, since no instance's
         * back-off slows it down. */
        if (worker->slots.running == 0 && pool_minimum(pool) > 0)
            pool_pause(pool);
    }
    enter(worker, WORKER_GONE);
    disconnect(worker);
    runs_revoke(worker);
    bool shared = worker->owner_count > 1 && runs_executing(worker) > 1;
    runs_worker_gone(worker);
    lease_drop_owners(worker, reason, worker->blame == WORKER_BLAMELESS, shared);
    map_remove(&pool->host->workers->by_secret, worker->secret);
    worker_unref(worker);
}

/* A `grace` of 0 kills it outright. */
static void lose(struct worker *worker, int64_t grace)
{
    enter(worker, WORKER_LOST);
    runs_revoke(worker);
    tell_activator(worker, "kill", grace ? json_pack("{s:I}", "grace", (json_int_t)grace) : NULL);
}

static void end(struct worker *worker, const char *cause, enum worker_blame blame, int64_t grace)
{
    if (!worker_alive(worker))
        return;
    worker->cause = memory_string(cause);
    worker->blame = blame;
    lose(worker, grace);
    if (worker_by_hand(worker))
        channel_finish(connection_channel(worker->connection));
}

void worker_kill(struct worker *worker, const char *cause, enum worker_blame blame)
{
    end(worker, cause, blame, 0);
}

void worker_stop(struct worker *worker, const char *cause)
{
    end(worker, cause, WORKER_BLAMELESS, worker->pool->service->kill_grace);
}

void worker_condemn(struct worker *worker)
{
    if (worker->rejoins)
        tell_activator(worker, "forget", NULL);
    worker->rejoins = false;
    worker_recycle_drain(worker);
}

void worker_fault(struct worker *worker, const char *reason)
{
    pool_set_problem(worker->pool, reason);
    /* The worker wrote the reason, and one that overflowed a header would break the link. */
    char *start = memory_format("%.*s", LIMIT_REASON_BYTES, reason);
    if (worker->state == WORKER_READY)
        tell_activator(worker, "fault", json_pack("{s:o}", "reason", text_json(start)));
    free(start);
    worker_kill(worker, reason, WORKER_BLAMELESS);
}

void worker_disconnected(struct worker *worker)
{
    worker->connection = NULL;
    if (worker_by_hand(worker))
        worker_exited(worker, "it closed its connection", false);
    else if (worker_alive(worker))
        lose(worker, 0);
}

bool worker_doomed(const struct worker *worker)
{
    return !worker_alive(worker) || lease_dooms(worker) ||
           (worker->connection && channel_hung_up(connection_channel(worker->connection)));
}

static void retire(struct worker *worker)
{
    enter(worker, WORKER_RETIRING);
    worker_push(worker, "retire", NULL, NULL);
    tell_activator(worker, "retire", NULL);
    lease_drop_owners(worker, "it retired", true, false);
    if (worker_by_hand(worker))
        channel_finish(connection_channel(worker->connection));
}

void worker_set_idle_since(struct worker *worker, int64_t since)
{
    worker->idle_since = since;
}

/* Whether the worker may be retired merely because it has nothing to do. */
static bool is_spare(const struct worker *worker)
{
    const struct pool *pool = worker->pool;
    /* A new worker can claim nothing until the lease is renewed, so it is kept until then. */
    bool awaited = !lease_holds(pool->host) && pool_has_runnable(pool);
    int given_up = worker->recycle.stage == WORKER_SERVING ? 1 : 0;
    return !worker_by_hand(worker) && !awaited && pool_spare_workers(pool) >= given_up;
}

static void review_empty(struct worker *worker)
{
    struct host *host = worker->pool->host;
    int64_t until = clock_after(worker->idle_since, worker->pool->service->idle_timeout);
    int64_t left = timer_delay(until, clock_monotonic());
    if (worker_must_stop(worker) || worker->recycle.stage == WORKER_LEAVING) {
        retire(worker);
    } else if (!is_spare(worker)) {
        return;
    } else if (left <= 0 || worker_fairness_wants_room(host)) {
        worker_fairness_room_made(host);
        retire(worker);
    } else {
        timer_set(worker->idle, left);
    }
}

void worker_review(struct worker *worker)
{
    struct host *host = worker->pool->host;
    if (worker->state == WORKER_STARTING && (host->stopping || !worker->pool->resolves))
        retire(worker);
    if (worker_alive(worker)) {
        lease_review(worker);
        run_unload_review_worker(worker);
    }
    if (worker->state != WORKER_READY || worker->claims.slots > 0)
        return;
    if (worker_fairness_wants_room(host) && is_spare(worker))
        run_unload_evict(worker, worker->slots.running);
    if (worker->slots.running == 0 && worker->slots.finishing == 0)
        review_empty(worker);
}

static void on_time(void *context)
{
    struct worker *worker = context;
    pool_mark(worker->pool);
}

static void on_ping(void *context)
{
    struct worker *worker = context;
    int64_t timeout = worker->pool->service->ping_timeout, now = clock_monotonic();
    /* Its answer may be behind a request that had to wait for room. */
    int64_t held_back_at = worker->connection ? connection_held_back_at(worker->connection) : 0;
    if (worker->pinged_at == NEVER) {
        worker->pinged_at = now;
        worker_push(worker, "ping", NULL, NULL);
    } else if (worker->state == WORKER_AWAY ||
               (now - worker->pinged_at >= timeout && now - held_back_at >= timeout)) {
        char text[DURATION_TEXT_SIZE];
        char *cause = memory_format("it did not answer within ping_timeout (%s)",
                                    duration_format(timeout, text));
        worker_kill(worker, cause, WORKER_CRASHED);
        free(cause);
        return;
    }
    timer_set(worker->ping, timeout / PINGS_PER_TIMEOUT + 1);
}

void worker_answered_ping(struct worker *worker)
{
    worker->pinged_at = NEVER;
}

static struct worker *create(struct pool *pool)
{
    struct worker *worker = memory_zeroed(sizeof(*worker));
    worker->pool = pool;
    worker->counters = service_counters(pool->host, pool->address.type);
    worker->asked_at = clock_microseconds(CLOCK_MONOTONIC);
    worker->references = 1;
    id_random(worker->token_key);
    worker->pinged_at = NEVER;
    worker->idle = timer_new(pool->host, on_time, worker);
    worker->ping = timer_new(pool->host, on_ping, worker);
    worker->age = timer_new(pool->host, on_time, worker);
    TAILQ_INIT(&worker->slots.runs);
    TAILQ_INSERT_TAIL(&pool->workers, worker, in_pool);
    if (pool->host->workers->count++ == 0)
        store_client_set_workers(pool->host, true);
    return worker;
}

struct worker *worker_new_by_hand(struct work *work)
{
    struct worker *worker = create(work->pool);
    worker_types_add(worker, work, NULL);
    return worker;
}

void worker_follow_work(struct worker *worker, void *unused)
{
    (void)unused;
    if (!worker_by_hand(worker))
        return;
    const struct work *work = worker->owners->work;
    if (!work->resolves) {
        worker_recycle_drain(worker);
    } else if (work->pool != worker->pool) {
        TAILQ_REMOVE(&worker->pool->workers, worker, in_pool);
        worker->pool = work->pool;
        TAILQ_INSERT_TAIL(&worker->pool->workers, worker, in_pool);
    }
}

void worker_activate(struct pool *pool)
{
    struct worker *worker = create(pool);
    id_random(worker->secret);
    map_put(&pool->host->workers->by_secret, worker->secret, worker);
    tell_activator(worker, "activate", json_pack("{s:o}", "address", address_json(&pool->address)));
}

struct worker *worker_adopt(struct pool *pool, const char *secret, pid_t pid, const json_t *keep)
{
    struct worker *worker = create(pool);
    const char *token_key = json_string_value(json_object_get(keep, "token_key"));
    (void)snprintf(worker->secret, ID_SIZE, "%s", secret);
    (void)snprintf(worker->token_key, ID_SIZE, "%s", token_key ? token_key : "");
    map_put(&pool->host->workers->by_secret, worker->secret, worker);
    worker->pid = pid;
    worker->uid = (uid_t)json_integer_value(json_object_get(keep, "uid"));
    worker->rejoins = true;
    enter(worker, WORKER_AWAY);
    return worker;
}

void worker_await(struct worker *worker)
{
    worker->pinged_at = clock_monotonic();
    timer_set(worker->ping, worker->pool->service->ping_timeout);
}

void worker_started(struct worker *worker, pid_t pid)
{
    worker->pid = pid;
    service_count_activation(worker->pool->host, worker->pool->address.type);
}

void worker_connected(struct worker *worker, struct connection *connection)
{
    worker->connection = connection;
    connection_set_worker(connection, worker);
}

static void become_ready(struct worker *worker)
{
    int64_t ping_timeout = worker->pool->service->ping_timeout;
    enter(worker, WORKER_READY);
    worker->ready_at = worker->idle_since = clock_monotonic();
    worker->pinged_at = NEVER;
    if (ping_timeout != NEVER)
        timer_set(worker->ping, ping_timeout / PINGS_PER_TIMEOUT + 1);
}

/* The activator keeps this for the next host. A later release must go on reading it. */
static json_t *describe_for_next_host(const struct worker *worker)
{
    return json_pack("{s:{s:o,s:s,s:I}}", "keep", "owners", worker_types_json(worker), "token_key",
                     worker->token_key, "uid", (json_int_t)worker->uid);
}

static void begin_to_serve(struct worker *worker, const struct caller *caller, bool rejoins)
{
    struct pool *pool = worker->pool;
    if (worker_by_hand(worker))
        worker->pid = caller->pid;
    else
        counters_add_time(&worker->counters->cold_starts,
                          clock_microseconds(CLOCK_MONOTONIC) - worker->asked_at);
    worker->uid = caller->uid;
    worker->rejoins = rejoins && !worker_by_hand(worker);
    become_ready(worker);
    pool_worker_ready(pool, worker->rejoins);
    lease_add_owners(worker, caller->pid);
    tell_activator(worker, "ready", worker->rejoins ? describe_for_next_host(worker) : NULL);
}

static json_t *describe_registration(const struct worker *worker)
{
    const struct pool *pool = worker->pool;
    json_t *reply = json_pack(
        "{s:s,s:s,s:i}", "owner", worker->owner_count ? worker->owners->id : "", "machine",
        pool->host->config->machine, "concurrency", pool->service->concurrency);
    json_t *types = json_array();
    for (size_t i = 0; i < worker->owner_count; i++)
        json_array_append_new(types, json_string(worker->owners[i].work->address.type));
    json_object_set_new(reply, "types", types);
    if (worker->rejoins)
        json_object_update_new(
            reply, json_pack("{s:b,s:i}", "rejoins", true, "daemon", pool->host->activator));
    return reply;
}

void worker_registered(struct worker *worker, struct call *call, struct worker_terms terms,
                       bool rejoins, const json_t *types)
{
    bool is_new = worker->state == WORKER_STARTING;
    char *fault = is_new && !worker_by_hand(worker) ? worker_types_agree(worker, types) : NULL;
    worker->terms = terms;
    if (is_new)
        begin_to_serve(worker, call->caller, rejoins && !fault);
    else if (worker->state == WORKER_AWAY)
        become_ready(worker);
    call_reply(call, describe_registration(worker), NULL);
    if (worker->state == WORKER_RETIRING)
        worker_push(worker, "retire", NULL, NULL);
    if (fault)
        worker_fault(worker, fault);
    else if (is_new && !worker_by_hand(worker) &&
             worker->owner_count < pool_type_count(worker->pool))
        tell_activator(worker, "lacking", NULL);
    free(fault);
}

struct worker *worker_by_secret(const struct host *host, const char *secret)
{
    return map_get(&host->workers->by_secret, secret);
}

void workers_each(struct host *host, void (*visit)(struct worker *worker, void *context),
                  void *context)
{
    for (struct pool *pool = pools_first(host); pool; pool = TAILQ_NEXT(pool, in_all))
        for (struct worker *worker = TAILQ_FIRST(&pool->workers), *next; worker; worker = next) {
            next = TAILQ_NEXT(worker, in_pool);
            visit(worker, context);
        }
}

size_t workers_count(const struct host *host)
{
    return host->workers->count;
}

void workers_open(struct host *host)
{
    host->workers = memory_zeroed(sizeof(*host->workers));
}

void workers_close(struct host *host)
{
    map_clear(&host->workers->by_secret, NULL);
    free(host->workers);
}
