/* The sending side of a worker's one connection, and the one lock that its threads share.
 *
 * Writes are batched without a timer. Replies come in bursts and wake many threads; what one of
 * them sends is held back until a few more have woken, and the last of those writes it all. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stddef.h>

/* Where one thread waits. A zeroed sleeper is ready. */
struct link_sleeper {
    sem_t semaphore;
    bool asleep;
    struct link_sleeper *next;
};

struct link_buffer {
    char *bytes;
    size_t size, capacity;
};

struct link {
    int fd;
    pthread_mutex_t lock;
    struct link_buffer queued, sending;
    bool writing;
    bool held;                         /* there is no connection, so `queued` waits */
    struct link_sleeper holder;        /* waits in link_hold() for the last write */
    size_t waking;                     /* threads that were woken and have not run yet */
    size_t signalled;                  /* those of them that are on their way */
    struct link_sleeper *first, *last; /* and the rest */
    size_t awaited;                    /* how many must run before `queued` is written */
};

/* Takes `fd`. */
void link_open(struct link *link, int fd);
void link_close(struct link *link);

void link_lock(struct link *link);

/* Also writes what is due, so it may block. */
void link_unlock(struct link *link);

/* The rest need the lock. */

/* A write that fails is dropped: the reading thread sees the same loss. */
void link_queue(struct link *link, const void *bytes, size_t size);

/* Whether so much waits to be written that what can be spared should be dropped. */
bool link_congested(const struct link *link);

/* Drops what was queued for a connection that is lost, and closes it. What is queued from now on
 * waits for link_resume(). It may give up the lock meanwhile. */
void link_hold(struct link *link);

/* Writes to `fd` again: first what `lead` queues, and then what has waited. */
void link_resume(struct link *link, void (*lead)(void *argument), void *argument);

/* Gives up the lock until link_wake(). Waking one that is not asleep does nothing. */
void link_sleep(struct link *link, struct link_sleeper *sleeper);
void link_wake(struct link *link, struct link_sleeper *sleeper);
