#include "host/store/store.h"

#include "common/clock.h"
#include "common/memory.h"
#include "host/store/batch.h"
#include "host/store/sqlite/sqlite.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

enum {
    BATCH_OPERATIONS = 1024, /* bounds how long other daemons wait for the lock */
    RETRY_NS = 200 * 1000 * 1000,
    SECOND_NS = 1000 * 1000 * 1000,
};

struct queue {
    struct store_op *first, *last;
};

struct store {
    /* The caller's. */
    struct queue unflushed;
    int64_t last_ticket;
    struct error collected_trouble;
    int64_t (*wall_clock)(void);
    pthread_t thread;
    int fd;

    /* The thread's. */
    struct transaction tx;
    char *machine;
    struct queue backlog;

    /* Shared, under `mutex`. */
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    struct queue flushed, finished;
    struct error trouble;
    bool closing;
};

/* Moves all of `from` to the end of `to`. */
static void queue_join(struct queue *to, struct queue *from)
{
    if (!from->first)
        return;
    *(to->first ? &to->last->next : &to->first) = from->first;
    to->last = from->last;
    *from = (struct queue){0};
}

static void queue_push(struct queue *queue, struct store_op *op)
{
    op->next = NULL;
    queue_join(queue, &(struct queue){op, op});
}

static struct store_op *queue_pop(struct queue *queue)
{
    struct store_op *op = queue->first;
    if (op)
        queue->first = op->next;
    return op;
}

static void queue_free(struct queue *queue)
{
    while (queue->first)
        store_op_free(queue_pop(queue));
}

/* Takes in what was flushed. False once the store is closing. In trouble, it returns by and by
 * with nothing new, for another try. */
static bool await_work(struct store *store)
{
    bool troubled = store->tx.repeats;
    struct timespec retry;
    clock_gettime(CLOCK_MONOTONIC, &retry);
    retry.tv_sec += (retry.tv_nsec + RETRY_NS) / SECOND_NS;
    retry.tv_nsec = (retry.tv_nsec + RETRY_NS) % SECOND_NS;

    pthread_mutex_lock(&store->mutex);
    while (!store->closing && !store->flushed.first && (troubled || !store->backlog.first)) {
        if (!troubled)
            pthread_cond_wait(&store->changed, &store->mutex);
        else if (pthread_cond_clockwait(&store->changed, &store->mutex, CLOCK_MONOTONIC, &retry))
            break;
    }
    queue_join(&store->backlog, &store->flushed);
    bool open = !store->closing;
    pthread_mutex_unlock(&store->mutex);
    return open;
}

static void report(struct store *store, struct queue *finished)
{
    const struct error *trouble = &store->tx.driver->trouble;
    pthread_mutex_lock(&store->mutex);
    bool news =
        finished->first || trouble->code != store->trouble.code ||
        (trouble->code != ERROR_NONE && strcmp(trouble->message, store->trouble.message) != 0);
    queue_join(&store->finished, finished);
    store->trouble = *trouble;
    pthread_mutex_unlock(&store->mutex);
    if (news)
        eventfd_write(store->fd, 1);
}

/* Of the failed `batch` and the backlog behind it, keeps those that wait, and leaves the rest in
 * `batch`, failed. */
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

static void *serve(void *context)
{
    struct store *store = context;
    while (await_work(store)) {
        struct queue batch = {0};
        for (int i = 0; i < BATCH_OPERATIONS && store->backlog.first; i++)
            queue_push(&batch, queue_pop(&store->backlog));
        if (!batch_run(&store->tx, batch.first))
            fail_batch(store, &batch);
        report(store, &batch);
    }
    return NULL;
}

/* Signals are left to the caller's thread. */
static bool start_thread(struct store *store, struct error *error)
{
    store->fd = eventfd(store->trouble.code != ERROR_NONE, EFD_CLOEXEC | EFD_NONBLOCK);
    int failure = errno;
    if (store->fd >= 0) {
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
    pthread_cond_destroy(&store->changed);
    pthread_mutex_destroy(&store->mutex);
    free(store->machine);
    free(store);
}

struct store *store_open(const struct store_options *options, struct error *error)
{
    struct store_options full = *options;
    full.wall_clock = full.wall_clock ? full.wall_clock : clock_wall;
    full.monotonic_clock = full.monotonic_clock ? full.monotonic_clock : clock_monotonic;

    struct store *store = memory_zeroed(sizeof *store);
    store->fd = -1;
    store->wall_clock = full.wall_clock;
    store->tx.machine = store->machine = memory_string(full.machine);
    store->tx.lease = full.lease;
    store->tx.driver = full.driver ? full.driver(&full) : sqlite_driver(&full);
    id_random(store->tx.host);
    pthread_mutex_init(&store->mutex, NULL);
    pthread_cond_init(&store->changed, NULL);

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
    pthread_cond_signal(&store->changed);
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
    pthread_mutex_unlock(&store->mutex);
    pthread_cond_signal(&store->changed);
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
    return store->wall_clock();
}
