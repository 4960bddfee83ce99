#include "workers/c/pool.h"

#include "common/memory.h"

#include <stdlib.h>

#define MOST_IDLE 256

struct pool_thread {
    struct pool *pool;
    void (*job)(void *argument);
    void *argument;
    struct link_sleeper sleeper;
    struct pool_thread *next;
};

/* Returns whether the thread was given another job. */
static bool await_job(struct pool_thread *thread)
{
    struct pool *pool = thread->pool;
    if (pool->stopping || pool->idle_count >= MOST_IDLE)
        return false;
    thread->job = NULL;
    thread->next = pool->idle;
    pool->idle = thread;
    pool->idle_count++;
    link_sleep(pool->link, &thread->sleeper);
    return thread->job != NULL;
}

static void leave(struct pool *pool)
{
    bool has_previous = pool->has_exited;
    pthread_t previous = pool->exited;
    pool->exited = pthread_self();
    pool->has_exited = true;
    if (--pool->count == 0)
        link_wake(pool->link, &pool->stopper);
    link_unlock(pool->link);
    if (has_previous)
        pthread_join(previous, NULL);
}

static void *work(void *argument)
{
    struct pool_thread *thread = argument;
    for (;;) {
        thread->job(thread->argument);
        link_lock(thread->pool->link);
        if (!await_job(thread))
            break;
        link_unlock(thread->pool->link);
    }
    leave(thread->pool);
    free(thread);
    return NULL;
}

static struct pool_thread *wake_idle(struct pool *pool)
{
    struct pool_thread *thread = pool->idle;
    pool->idle = thread->next;
    pool->idle_count--;
    link_wake(pool->link, &thread->sleeper);
    return thread;
}

int pool_run(struct pool *pool, void (*job)(void *argument), void *argument)
{
    bool reused = pool->idle != NULL;
    struct pool_thread *thread = reused ? wake_idle(pool) : memory_zeroed(sizeof(*thread));
    thread->pool = pool;
    thread->job = job;
    thread->argument = argument;
    if (reused)
        return 0;

    pthread_t id;
    int cause = pthread_create(&id, NULL, work, thread);
    if (cause)
        free(thread);
    else
        pool->count++;
    return cause;
}

void pool_stop(struct pool *pool)
{
    pool->stopping = true;
    while (pool->idle)
        wake_idle(pool);
    while (pool->count > 0)
        link_sleep(pool->link, &pool->stopper);
    if (pool->has_exited) {
        link_unlock(pool->link);
        pthread_join(pool->exited, NULL);
        link_lock(pool->link);
    }
}
