/* Threads for runs and branches. A job never queues behind another, because any of them may block
 * for good: it gets an idle thread or a new one. Every function needs the link's lock. */
#pragma once

#include "workers/c/link.h"

/* Zeroed, with its link set, a pool is ready and has no threads. */
struct pool {
    struct link *link;
    struct pool_thread *idle; /* the most recently used first: its stack is still in the cache */
    size_t idle_count, count;
    bool stopping;
    struct link_sleeper stopper;
    bool has_exited;
    pthread_t exited; /* joined by the next thread to exit */
};

/* `job` is called without the lock. Returns 0, or the errno for why there is no thread. */
int pool_run(struct pool *pool, void (*job)(void *argument), void *argument);

/* Returns when every job has finished and every thread is gone. */
void pool_stop(struct pool *pool);
