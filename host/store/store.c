#include "host/store/store.h"

#include "common/location.h"
#include "common/memory.h"
#include "host/store/batch.h"
#include "host/store/hints.h"
#include "host/store/postgres/postgres.h"
#include "host/store/sqlite/sqlite.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    RETRY_MS = 200,
};

struct queue {
    struct store_op *first, *last;
    size_t count;
};

struct store {
    /* Only the caller's thread uses these. */
    struct queue unflushed;
    int64_t last_ticket;
    struct error collected_trouble;
    pthread_t thread;
    int fd, wake_fd;

    /* Only the store's thread uses these. */
    struct transaction tx;
    char *machine;
    struct queue backlog;
    struct hints hints;

    /* Both threads use these, under `mutex`. */
    pthread_mutex_t mutex;
    struct queue flushed, finished;
    struct error trouble;
    bool asleep, calling, closing;
};

/* Moves all of `from` to the end of `to`. */
static void queue_join(struct queue *to, struct queue *from)
{
    if (!from->first)
        return;
    *(to->first ? &to->last->next : &to->first) = from->first;
    to->last = from->last;
    to->count += from->count;
    *from = (struct queue){0};
}

static void queue_push(struct queue *queue, struct store_op *op)
{
    op->next = NULL;
    queue_join(queue, &(struct queue){op, op, 1});
}

static struct store_op *queue_pop(struct queue *queue)
{
    struct store_op *op = queue->first;
    queue->first = op->next;
    queue->count--;
    return op;
}

static void queue_free(struct queue *queue)
{
    while (queue->first)
        store_op_free(queue_pop(queue));
}

/* Moves what was flushed to the backlog. Returns false once the store is closing. */
static bool take_work(struct store *store, bool *idle)
{
    pthread_mutex_lock(&store->mutex);
    *idle = store->asleep = !store->flushed.first && (store->tx.repeats || !store->backlog.first);
    bool open = !store->closing;
    if (store->calling)
        hints_call(&store->hints);
    store->calling = false;
    queue_join(&store->backlog, &store->flushed);
    pthread_mutex_unlock(&store->mutex);
    return open;
}

/* Sleeps until there may be something to do. Returns true if a transaction should run even with no
 * operations, to find out whether trouble has passed or to connect again. */
static bool rest(struct store *store)
{
    struct driver *driver = store->tx.driver;
    struct pollfd sources[] = {{store->wake_fd, POLLIN},
                               {driver->hint_fd ? driver->hint_fd(driver) : -1, POLLIN}};
    int ready =
        poll(sources, COUNT_OF(sources), store->tx.repeats ? RETRY_MS : hints_delay(&store->hints));
    eventfd_t count;
    if (sources[0].revents)
        eventfd_read(store->wake_fd, &count);
    return (sources[1].revents && !driver->listen(driver)) || (ready == 0 && store->tx.repeats);
}

static void report(struct store *store, struct queue *finished)
{
    const struct error *trouble = &store->tx.driver->trouble;
    pthread_mutex_lock(&store->mutex);
    bool changed =
        finished->first || trouble->code != store->trouble.code ||
        (trouble->code != ERROR_NONE && strcmp(trouble->message, store->trouble.message) != 0);
    queue_join(&store->finished, finished);
    store->trouble = *trouble;
    pthread_mutex_unlock(&store->mutex);
    if (changed)
        eventfd_write(store->fd, 1);
}

/* After a batch has failed, the operations in it and in the backlog that wait stay in the backlog.
 * All the others are left in `batch`, with an error. */
static void fail_batch(struct store *store, struct queue *batch)
{
    struct queue all = {0};
    queue_join(&all, batch);
    queue_join(&all, &store->backlog);
    while (all.first) {
        struct store_op *op = queue_pop(&all);
        if (!batch_waits(op))
            error_set(&op->error, ERROR_UNAVAILABLE, "%s", store->tx.driver->trouble.message);
        queue_push(batch_waits(op) ? &store->backlog : batch, op);
    }
}

static void run_batch(struct store *store)
{
    struct queue batch = {0};
    for (size_t n = batch_size_choose(&store->tx.batch_size, store->backlog.count); n > 0; n--)
        queue_push(&batch, queue_pop(&store->backlog));
    if (!batch_run(&store->tx, batch.first))
        fail_batch(store, &batch);
    else if (store->tx.driver->tell)
        hints_gather(&store->hints, batch.first);
    report(store, &batch);
}

static void exchange_hints(struct store *store, bool last)
{
    if (!store->tx.driver->tell || store->tx.repeats)
        return;
    struct store_op *heard = hints_exchange(&store->hints, &store->tx, last);
    if (heard)
        report(store, &(struct queue){heard, heard, 1});
}

static void *serve(void *context)
{
    struct store *store = context;
    for (bool idle; take_work(store, &idle); exchange_hints(store, false))
        if (!idle || rest(store))
            run_batch(store);
    exchange_hints(store, true);
    return NULL;
}

/* The thread starts with every signal blocked, so that the caller's thread gets them. */
static bool start_thread(struct store *store, struct error *error)
{
    store->fd = eventfd(store->trouble.code != ERROR_NONE, EFD_CLOEXEC | EFD_NONBLOCK);
    store->wake_fd = store->fd < 0 ? -1 : eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int failure = errno;
    if (store->wake_fd >= 0) {
        sigset_t all, before;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        failure = pthread_create(&store->thread, NULL, serve, store);
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    return !failure ||
           error_set(error, ERROR_UNAVAILABLE, "the store cannot start: %s", strerror(failure));
}

static void release(struct store *store)
{
    queue_free(&store->unflushed);
    queue_free(&store->flushed);
    queue_free(&store->backlog);
    queue_free(&store->finished);
    store->tx.driver->close(store->tx.driver);
    if (store->fd >= 0)
        close(store->fd);
    if (store->wake_fd >= 0)
        close(store->wake_fd);
    pthread_mutex_destroy(&store->mutex);
    free(store->machine);
    free(store);
}

struct driver *store_driver(const struct store_options *options)
{
    return location_is_postgres(options->location) ? postgres_driver(options)
                                                   : sqlite_driver(options);
}

struct store *store_open(const struct store_options *options, struct error *error)
{
    struct store *store = memory_zeroed(sizeof *store);
    store->fd = store->wake_fd = -1;
    store->tx.machine = store->machine = memory_string(options->machine);
    store->tx.lease = options->lease;
    store->tx.driver = options->driver ? options->driver(options) : store_driver(options);
    id_random(store->tx.host);
    /* The instances of an adopted owner bear the tickets of another open store. */
    store->last_ticket = (int64_t)(id_random_number() >> 2);
    pthread_mutex_init(&store->mutex, NULL);

    batch_run(&store->tx, NULL);
    store->collected_trouble = store->trouble = store->tx.driver->trouble;
    if (store->trouble.code == ERROR_INVALID)
        *error = store->trouble;
    else if (start_thread(store, error))
        return store;
    release(store);
    return NULL;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    pthread_mutex_lock(&store->mutex);
    store->closing = true;
    pthread_mutex_unlock(&store->mutex);
    eventfd_write(store->wake_fd, 1);
    pthread_join(store->thread, NULL);
    release(store);
}

void store_submit(struct store *store, struct store_op *op)
{
    op->ticket = ++store->last_ticket;
    queue_push(&store->unflushed, op);
}

void store_flush(struct store *store)
{
    if (!store->unflushed.first)
        return;
    pthread_mutex_lock(&store->mutex);
    queue_join(&store->flushed, &store->unflushed);
    bool asleep = store->asleep;
    store->asleep = false;
    pthread_mutex_unlock(&store->mutex);
    if (asleep)
        eventfd_write(store->wake_fd, 1);
}

void store_call_others(struct store *store)
{
    if (!store->tx.driver->tell)
        return;
    pthread_mutex_lock(&store->mutex);
    bool first = !store->calling;
    store->calling = true;
    pthread_mutex_unlock(&store->mutex);
    if (first)
        eventfd_write(store->wake_fd, 1);
}

int store_fd(const struct store *store)
{
    return store->fd;
}

struct store_op *store_collect(struct store *store)
{
    eventfd_t count;
    eventfd_read(store->fd, &count);
    struct queue finished = {0};
    pthread_mutex_lock(&store->mutex);
    queue_join(&finished, &store->finished);
    store->collected_trouble = store->trouble;
    pthread_mutex_unlock(&store->mutex);
    return finished.first;
}

const char *store_trouble(const struct store *store)
{
    return store->collected_trouble.code == ERROR_NONE ? NULL : store->collected_trouble.message;
}

int64_t store_now(const struct store *store)
{
    return store->tx.driver->clock(store->tx.driver);
}
