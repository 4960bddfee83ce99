#include "host/store/store.h"

#include "common/clock.h"
#include "common/location.h"
#include "common/memory.h"
#include "host/store/backlog.h"
#include "host/store/batch.h"
#include "host/store/hints.h"
#include "host/store/postgres/postgres.h"
#include "host/store/recovery.h"
#include "host/store/sqlite/sqlite.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    RETRY_MS = 200,
    SHRINK_AFTER_MS = 300,
};

struct store {
    /* Only the caller's thread uses these. */
    struct op_queue unflushed;
    int64_t last_ticket;
    struct error collected_trouble;
    pthread_t thread;
    int fd, wake_fd;

    /* Only the store's thread uses these. */
    struct transaction tx;
    char *machine;
    struct backlog *backlog;
    struct hints hints;
    bool dormant; /* the driver has freed what only workers need */

    atomic_bool in_bulk;     /* only the store's thread writes it */
    atomic_bool has_workers; /* only the caller's thread writes it */

    /* Both threads use these, under `mutex`. */
    pthread_mutex_t mutex;
    struct op_queue flushed, finished;
    struct error trouble;
    bool asleep, calling, closing;
};

/* Moves what was flushed to the backlog. Returns false once the store is closing. */
static bool take_work(struct store *store, bool *idle)
{
    bool waits = store->tx.repeats || backlog_due(store->backlog) > clock_monotonic();
    pthread_mutex_lock(&store->mutex);
    *idle = store->asleep = !store->flushed.first && waits;
    bool open = !store->closing;
    if (store->calling)
        hints_call(&store->hints);
    store->calling = false;
    backlog_add(store->backlog, &store->flushed);
    pthread_mutex_unlock(&store->mutex);
    return open;
}

/* How long the thread may sleep, for poll(). */
static int time_to_rest(const struct store *store)
{
    if (store->tx.repeats)
        return RETRY_MS;
    int64_t due = backlog_due(store->backlog), now = clock_monotonic();
    int to_hints = hints_delay(&store->hints);
    if (due == NEVER || (to_hints >= 0 && now + to_hints < due))
        return to_hints;
    return due > now ? (int)(due - now) : 0;
}

/* Sleeps until there may be something to do. Returns true if a transaction should run even with no
 * operations, to find out whether trouble has passed or to connect again. */
static bool rest(struct store *store)
{
    struct driver *driver = store->tx.driver;
    struct pollfd sources[] = {{store->wake_fd, POLLIN},
                               {driver->hint_fd ? driver->hint_fd(driver) : -1, POLLIN}};
    if (store->dormant && store->has_workers) {
        store->dormant = false;
        driver->warm_up(driver);
    }
    int wait_ms = time_to_rest(store);
    bool shrinks = wait_ms < 0 && driver->shrink &&
                   (driver->swollen || (!store->dormant && !store->has_workers));
    int ready = poll(sources, COUNT_OF(sources), shrinks ? SHRINK_AFTER_MS : wait_ms);
    if (ready == 0 && shrinks) {
        store->dormant = !store->has_workers;
        driver->shrink(driver, store->dormant);
        memory_give_back_from_thread();
    }
    eventfd_t count;
    if (sources[0].revents)
        eventfd_read(store->wake_fd, &count);
    return (sources[1].revents && !driver->listen(driver)) || (ready == 0 && store->tx.repeats);
}

static void report(struct store *store, struct op_queue *finished)
{
    const struct error *trouble = &store->tx.driver->trouble;
    pthread_mutex_lock(&store->mutex);
    bool changed =
        finished->first || trouble->code != store->trouble.code ||
        (trouble->code != ERROR_NONE && strcmp(trouble->message, store->trouble.message) != 0);
    op_queue_join(&store->finished, finished);
    store->trouble = *trouble;
    pthread_mutex_unlock(&store->mutex);
    if (changed)
        eventfd_write(store->fd, 1);
}

/* Only the operations that wait are left in the backlog. */
static void set_aside(struct store *store, struct op_queue *batch, struct op_queue *done)
{
    struct op_queue rest = backlog_take_all(store->backlog);
    op_queue_join(batch, &rest);
    recovery_set_aside(&store->tx, batch, done);
    backlog_add(store->backlog, batch);
}

static void run_batch(struct store *store)
{
    struct transaction *tx = &store->tx;
    struct op_queue batch = {0}, done = {0};
    bool sound = !recovery_is_full(tx) || recovery_can_commit(tx);
    if (sound) {
        batch = backlog_take(store->backlog, &tx->batch_size, clock_monotonic());
        store->in_bulk = backlog_took_bulk(store->backlog);
        sound = batch_run(tx, &batch, &done) || recovery_sift(tx, &batch, &done);
        store->in_bulk = false;
    }
    if (sound)
        backlog_done(store->backlog, &batch, clock_monotonic());
    else
        set_aside(store, &batch, &done);
    if (tx->driver->tell)
        hints_gather(&store->hints, done.first);
    report(store, &done);
}

static void exchange_hints(struct store *store, bool last)
{
    if (!store->tx.driver->tell || store->tx.repeats)
        return;
    struct store_op *heard = hints_exchange(&store->hints, &store->tx, last);
    if (heard)
        report(store, &(struct op_queue){heard, heard, 1});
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

/* The thread starts with every signal blocked, so that the caller's thread gets them. Returns 0 or
 * an errno. */
static int create_thread(struct store *store, void *(*work)(void *))
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&store->thread, NULL, work, store);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

static bool cannot_start(int failure, struct error *error)
{
    return error_set(error, ERROR_UNAVAILABLE, "the store cannot start: %s", strerror(failure));
}

static void *run_empty_batch(void *context)
{
    struct store *store = context;
    batch_run(&store->tx, &(struct op_queue){0}, &(struct op_queue){0});
    return NULL;
}

/* Connecting and migrating leave many gaps in a thread's heap. The store's thread inherits the heap
 * of one that has ended, and fills them, whereas the caller's would keep them for good. */
static bool connect_first(struct store *store, struct error *error)
{
    int failure = create_thread(store, run_empty_batch);
    if (failure)
        return cannot_start(failure, error);
    pthread_join(store->thread, NULL);
    store->collected_trouble = store->trouble = store->tx.driver->trouble;
    if (store->trouble.code == ERROR_INVALID)
        *error = store->trouble;
    return store->trouble.code != ERROR_INVALID;
}

static bool start_thread(struct store *store, struct error *error)
{
    store->fd = eventfd(store->trouble.code != ERROR_NONE, EFD_CLOEXEC | EFD_NONBLOCK);
    store->wake_fd = store->fd < 0 ? -1 : eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int failure = store->wake_fd < 0 ? errno : create_thread(store, serve);
    return !failure || cannot_start(failure, error);
}

static void release(struct store *store)
{
    op_queue_free(&store->unflushed);
    op_queue_free(&store->flushed);
    backlog_free(store->backlog);
    op_queue_free(&store->finished);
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
    store->backlog = backlog_new();
    store->tx.machine = store->machine = memory_string(options->machine);
    store->tx.lease = options->lease;
    store->tx.driver = options->driver ? options->driver(options) : store_driver(options);
    id_random(store->tx.host);
    /* The instances of an adopted owner bear the tickets of another open store. */
    store->last_ticket = (int64_t)(id_random_number() >> 2);
    pthread_mutex_init(&store->mutex, NULL);

    if (options->beside)
        memcpy(store->tx.host, options->beside->tx.host, ID_SIZE);
    if ((options->beside || connect_first(store, error)) && start_thread(store, error))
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
    op_queue_push(&store->unflushed, op);
}

void store_flush(struct store *store)
{
    if (!store->unflushed.first)
        return;
    pthread_mutex_lock(&store->mutex);
    op_queue_join(&store->flushed, &store->unflushed);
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

void store_set_workers(struct store *store, bool any)
{
    store->has_workers = any;
    if (store->tx.driver->shrink)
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
    struct op_queue finished = {0};
    pthread_mutex_lock(&store->mutex);
    op_queue_join(&finished, &store->finished);
    store->collected_trouble = store->trouble;
    pthread_mutex_unlock(&store->mutex);
    return finished.first;
}

const char *store_trouble(const struct store *store)
{
    return store->collected_trouble.code == ERROR_NONE ? NULL : store->collected_trouble.message;
}

bool store_in_bulk(const struct store *store)
{
    return store->in_bulk;
}

int64_t store_now(const struct store *store)
{
    return store->tx.driver->clock(store->tx.driver);
}
