#include "host/base/store_client.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/memory.h"
#include "host/base/timer.h"
#include "host/commands/wait.h"
#include "host/engine/poll.h"
#include "host/engine/pool.h"
#include "host/engine/run_mail.h"
#include "host/jobs/backlog_history.h"
#include "host/jobs/folder_cleanup.h"
#include "host/skip_time.h"
#include "host/store/store.h"

#include <event2/event.h>
#include <stdlib.h>

#define PROBE_PERIOD_MS 250
#define STALLED_AFTER_MS 5000

struct storage {
    struct store *store;
    struct event *finished;
    struct timer *probe;
    size_t pending;
    int64_t last_progress;
    bool troubled, probing;
    struct tally_store tally;
    const struct store_op *timed; /* one write at a time, so about one for each commit */
    int64_t timed_since;
};

void storage_submit(struct host *host, struct store_op *op,
                    void (*done)(struct store_op *op, void *context), void *context)
{
    struct storage *storage = host->storage;
    op->done = done;
    op->context = context;
    if (storage->pending++ == 0)
        storage->last_progress = clock_monotonic();
    if (!storage->timed &&
        (op->kind == STORE_SAVE || op->kind == STORE_START || op->kind == STORE_SEND)) {
        storage->timed = op;
        storage->timed_since = clock_microseconds(CLOCK_MONOTONIC);
    }
    store_submit(storage->store, op);
}

static void on_probed(struct store_op *op, void *context)
{
    (void)op;
    struct host *host = context;
    host->storage->probing = false;
}

static void probe(void *context)
{
    struct host *host = context;
    host->storage->probing = true;
    storage_submit(host, store_op_new(STORE_PROBE), on_probed, host);
}

static void watch_trouble(struct host *host)
{
    struct storage *storage = host->storage;
    const char *trouble = store_trouble(storage->store);
    if (trouble && !storage->troubled)
        log_error("the store cannot commit, so work waits: %s", trouble);
    if (!trouble && storage->troubled) {
        log_info("the store commits again");
        survey_now(host);
    }
    storage->troubled = trouble != NULL;
    if (trouble && !storage->probing && !timer_pending(storage->probe))
        timer_set(storage->probe, PROBE_PERIOD_MS);
}

static void measure(struct storage *storage, const struct store_op *op)
{
    if (op->kind == STORE_RECLAIM)
        storage->tally.reclaimed += (int64_t)json_array_size(op->reclaim.instances);
    if (op != storage->timed)
        return;
    tally_time(&storage->tally.commits, clock_microseconds(CLOCK_MONOTONIC) - storage->timed_since);
    storage->timed = NULL;
}

static void finish(struct host *host, struct store_op *op)
{
    host->storage->pending--;
    measure(host->storage, op);
    if (op->notice_count > 0)
        backlog_watch(host);
    for (size_t i = 0; i < op->notice_count; i++) {
        pools_notice(host, &op->notices[i]);
        mailbox_notice(host, &op->notices[i]);
        waiters_notice(host, op, &op->notices[i]);
        if (op->notices[i].folder)
            sweep_now(host);
    }
    if (op->done)
        op->done(op, op->context);
    store_op_free(op);
}

static void spread_news(struct host *host, struct store_op *op)
{
    if (op->news.work)
        survey_now(host);
    if (!host->done)
        waiters_review(host, op->news.ended);
    store_op_free(op);
}

static void on_finished(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct host *host = context;
    struct store_op *op = store_collect(host->storage->store);
    if (op)
        host->storage->last_progress = clock_monotonic();
    while (op) {
        struct store_op *next = op->next;
        if (op->kind == STORE_NEWS)
            spread_news(host, op);
        else
            finish(host, op);
        op = next;
    }
    watch_trouble(host);
}

bool storage_open(struct host *host, struct error *error)
{
    const struct config *config = host->config;
    struct store_options options = {.location = config->store,
                                    .machine = config->machine,
                                    .lease = config->lease,
                                    .wall_clock = host->skip_time ? skip_clock : NULL};
    struct store *store = store_open(&options, error);
    if (!store)
        return false;
    struct storage *storage = host->storage = memory_zeroed(sizeof(*storage));
    storage->store = store;
    storage->probe = timer_new(host, probe, host);
    storage->finished =
        event_new(host->base, store_fd(store), EV_READ | EV_PERSIST, on_finished, host);
    event_add(storage->finished, NULL);
    return true;
}

void storage_close(struct host *host)
{
    struct storage *storage = host->storage;
    event_free(storage->finished);
    timer_free(storage->probe);
    store_close(storage->store);
    free(storage);
}

void storage_flush(struct host *host)
{
    store_flush(host->storage->store);
}

void storage_call_others(struct host *host)
{
    store_call_others(host->storage->store);
}

bool storage_busy(const struct host *host)
{
    return host->storage->pending > 0;
}

const char *storage_trouble(const struct host *host)
{
    const struct storage *storage = host->storage;
    const char *trouble = store_trouble(storage->store);
    if (!trouble && storage->pending > 0 &&
        clock_monotonic() - storage->last_progress > STALLED_AFTER_MS)
        return "it has not answered for over 5 s";
    return trouble;
}

int64_t storage_now(const struct host *host)
{
    return store_now(host->storage->store);
}

const struct tally_store *storage_tally(const struct host *host)
{
    return &host->storage->tally;
}
