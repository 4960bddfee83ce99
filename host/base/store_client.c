#include "host/base/store_client.h"

#include "common/clock.h"
#include "common/hash.h"
#include "common/location.h"
#include "common/log.h"
#include "common/memory.h"
#include "host/base/timer.h"
#include "host/store/backlog.h"
#include "host/store/migration.h"
#include "host/store/store.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

#define PROBE_PERIOD_MS 250
#define STALLED_AFTER_MS 5000
#define BULK_LINGERS_MS 1000

struct store_client {
    struct store *store;
    const struct store_client_handlers *handlers;
    struct event *finished;
    struct store *second; /* NULL until a renewal has had to pass bulk */
    struct event *second_finished;
    struct timer *probe;
    size_t pending, pending_bulk;
    int64_t last_progress;
    int64_t bulk_until; /* more is expected until then, since a read is not known to be bulk */
    bool troubled, probing;
    struct counters_store counters;
    const struct store_op *timed; /* the one write being timed, as a sample of its commit */
    int64_t timed_since;
};

void store_client_share(struct store_op *op, const void *share, const char *instance)
{
    op->share = share;
    op->instance = instance ? hash_add(HASH_START, instance, strlen(instance)) : 0;
}

void store_client_submit(struct host *host, struct store_op *op,
                         void (*done)(struct store_op *op, void *context), void *context)
{
    struct store_client *client = host->store_client;
    op->done = done;
    op->context = context;
    if (client->pending++ == 0)
        client->last_progress = clock_monotonic();
    op->bulk = store_op_bytes(op) >= BACKLOG_BULK_BYTES;
    client->pending_bulk += op->bulk;
    if (!client->timed &&
        (op->kind == STORE_SAVE || op->kind == STORE_START || op->kind == STORE_SEND)) {
        client->timed = op;
        client->timed_since = clock_microseconds(CLOCK_MONOTONIC);
    }
    store_submit(client->store, op);
}

static void on_probed(struct store_op *op, void *context)
{
    (void)op;
    struct host *host = context;
    host->store_client->probing = false;
}

static void probe(void *context)
{
    struct host *host = context;
    host->store_client->probing = true;
    store_client_submit(host, store_op_new(STORE_PROBE), on_probed, host);
}

static void watch_trouble(struct host *host)
{
    struct store_client *client = host->store_client;
    const char *trouble = store_trouble(client->store);
    if (trouble && !client->troubled)
        log_error("the store cannot commit, so work waits: %s", trouble);
    if (!trouble && client->troubled) {
        log_info("the store commits again");
        client->handlers->recovered(host);
    }
    client->troubled = trouble != NULL;
    if (trouble && !client->probing && !timer_pending(client->probe))
        timer_set(client->probe, PROBE_PERIOD_MS);
}

static void measure(struct store_client *client, const struct store_op *op)
{
    if (op->kind == STORE_RECLAIM)
        client->counters.reclaimed += (int64_t)json_array_size(op->reclaim.instances);
    for (size_t i = 0; op->kind != STORE_PURGE && i < op->notice_count; i++)
        client->counters.endings += instance_status_finished(op->notices[i].status);
    if (op != client->timed)
        return;
    counters_add_time(&client->counters.commits,
                      clock_microseconds(CLOCK_MONOTONIC) - client->timed_since);
    client->timed = NULL;
}

static void finish(struct host *host, struct store_op *op)
{
    host->store_client->pending--;
    host->store_client->pending_bulk -= op->bulk;
    if (op->bulk || store_op_bytes(op) >= BACKLOG_BULK_BYTES)
        host->store_client->bulk_until = clock_monotonic() + BULK_LINGERS_MS;
    measure(host->store_client, op);
    host->store_client->handlers->committed(host, op);
    if (op->done)
        op->done(op, op->context);
    store_op_free(op);
}

static void pass_hint(struct host *host, struct store_op *op)
{
    host->store_client->handlers->hinted(host, op);
    store_op_free(op);
}

static void on_finished(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct host *host = context;
    struct store_op *op = store_collect(host->store_client->store);
    if (op)
        host->store_client->last_progress = clock_monotonic();
    while (op) {
        struct store_op *next = op->next;
        if (op->kind == STORE_HINT)
            pass_hint(host, op);
        else
            finish(host, op);
        op = next;
    }
    watch_trouble(host);
}

bool store_client_open(struct host *host, int64_t (*wall_clock)(void),
                       const struct store_client_handlers *handlers, struct error *error)
{
    const struct config *config = host->config;
    struct store_options options = {.location = config->store,
                                    .machine = config->machine,
                                    .lease = config->lease,
                                    .known = host->store_known,
                                    .wall_clock = wall_clock};
    struct store *store = store_open(&options, error);
    if (!store)
        return false;
    struct store_client *client = host->store_client = memory_zeroed(sizeof(*client));
    client->store = store;
    client->handlers = handlers;
    client->probe = timer_new(host, probe, host);
    client->finished =
        event_new(host->base, store_fd(store), EV_READ | EV_PERSIST, on_finished, host);
    event_add(client->finished, NULL);
    return true;
}

static void on_second_finished(evutil_socket_t fd, short what, void *second)
{
    (void)fd, (void)what;
    for (struct store_op *op = store_collect(second), *next; op; op = next) {
        next = op->next;
        op->done(op, op->context);
        store_op_free(op);
    }
}

static bool open_second(struct host *host)
{
    struct store_client *client = host->store_client;
    struct store_options options = {.location = host->config->store,
                                    .machine = host->config->machine,
                                    .lease = host->config->lease,
                                    .must_exist = true,
                                    .beside = client->store};
    client->second = store_open(&options, &(struct error){0});
    if (!client->second)
        return false;
    client->second_finished = event_new(host->base, store_fd(client->second), EV_READ | EV_PERSIST,
                                        on_second_finished, client->second);
    event_add(client->second_finished, NULL);
    return true;
}

bool store_client_renew_past_bulk(struct host *host,
                                  void (*done)(struct store_op *op, void *context), void *context)
{
    struct store_client *client = host->store_client;
    if (!location_is_postgres(host->config->store) || !store_in_bulk(client->store) ||
        (!client->second && !open_second(host)))
        return false;
    struct store_op *op = store_op_new(STORE_RENEW);
    op->done = done;
    op->context = context;
    store_submit(client->second, op);
    store_flush(client->second);
    return true;
}

void store_client_close(struct host *host)
{
    struct store_client *client = host->store_client;
    if (client->second)
        event_free(client->second_finished);
    store_close(client->second);
    event_free(client->finished);
    timer_free(client->probe);
    store_close(client->store);
    free(client);
}

void store_client_flush(struct host *host)
{
    store_flush(host->store_client->store);
}

void store_client_call_others(struct host *host)
{
    store_call_others(host->store_client->store);
}

void store_client_set_workers(struct host *host, bool any)
{
    store_set_workers(host->store_client->store, any);
}

bool store_client_busy(const struct host *host)
{
    return host->store_client->pending > 0;
}

bool store_client_has_bulk(const struct host *host)
{
    const struct store_client *client = host->store_client;
    return client->pending_bulk > 0 || clock_monotonic() < client->bulk_until;
}

const char *store_client_trouble(const struct host *host)
{
    const struct store_client *client = host->store_client;
    const char *trouble = store_trouble(client->store);
    if (trouble && migration_under_way())
        return "it is being migrated to this release";
    if (!trouble && client->pending > 0 &&
        clock_monotonic() - client->last_progress > STALLED_AFTER_MS)
        return "it has not answered for over 5 s";
    return trouble;
}

int64_t store_client_now(const struct host *host)
{
    return store_now(host->store_client->store);
}

const struct counters_store *store_client_counters(const struct host *host)
{
    return &host->store_client->counters;
}
