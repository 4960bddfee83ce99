#include "workers/c/link.h"

#include "common/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#define KEPT_BYTES ((size_t)256 << 10)
#define MOST_UNSENT_BYTES ((size_t)4 << 20)

/* Each thread that runs signals the next. A whole burst at once would crowd the daemon's threads
 * off the processors. */
#define MOST_SIGNALLED 4

/* Waiting for a whole burst would leave the daemon idle meanwhile. */
#define MOST_AWAITED 8

void link_open(struct link *link, int fd)
{
    *link = (struct link){.fd = fd, .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};
}

void link_close(struct link *link)
{
    close(link->fd);
    free(link->queued.bytes);
    free(link->sending.bytes);
    pthread_mutex_destroy(&link->lock);
}

void link_lock(struct link *link)
{
    pthread_mutex_lock(&link->lock);
}

static void drain(int fd, struct link_buffer *buffer)
{
    for (size_t done = 0; done < buffer->size;) {
        ssize_t sent =
            TEMP_FAILURE_RETRY(send(fd, buffer->bytes + done, buffer->size - done, MSG_NOSIGNAL));
        if (sent < 0) {
            shutdown(fd, SHUT_RDWR);
            break;
        }
        done += (size_t)sent;
    }
    buffer->size = 0;
    if (buffer->capacity > KEPT_BYTES) {
        free(buffer->bytes);
        *buffer = (struct link_buffer){0};
    }
}

void link_unlock(struct link *link)
{
    while (link->queued.size > 0 && link->awaited == 0 && !link->writing && !link->held) {
        struct link_buffer empty = link->sending;
        link->sending = link->queued;
        link->queued = empty;
        link->writing = true;
        pthread_mutex_unlock(&link->lock);
        drain(link->fd, &link->sending);
        pthread_mutex_lock(&link->lock);
        link->writing = false;
        link_wake(link, &link->holder);
    }

    /* Signalled after unlocking, or each would wake only to wait for the lock. */
    struct link_sleeper *sleeper = link->first;
    size_t count = 0;
    for (; link->first && link->signalled < MOST_SIGNALLED; link->signalled++, count++)
        link->first = link->first->next;
    if (!link->first)
        link->last = NULL;
    pthread_mutex_unlock(&link->lock);
    while (count-- > 0) {
        struct link_sleeper *next = sleeper->next;
        sem_post(&sleeper->semaphore);
        sleeper = next;
    }
}

void link_queue(struct link *link, const void *bytes, size_t size)
{
    struct link_buffer *buffer = &link->queued;
    if (size == 0)
        return;
    if (buffer->size == 0)
        link->awaited = MIN(link->waking, MOST_AWAITED);
    if (buffer->capacity - buffer->size < size) {
        buffer->capacity = buffer->capacity * 2 + size;
        buffer->bytes = memory_resize(buffer->bytes, buffer->capacity);
    }
    memcpy(buffer->bytes + buffer->size, bytes, size);
    buffer->size += size;
}

bool link_congested(const struct link *link)
{
    return link->queued.size > MOST_UNSENT_BYTES;
}

void link_hold(struct link *link)
{
    link->held = true;
    link->queued.size = 0;
    shutdown(link->fd, SHUT_RDWR);
    while (link->writing)
        link_sleep(link, &link->holder);
    close(link->fd);
    link->fd = -1;
}

void link_resume(struct link *link, void (*lead)(void *argument), void *argument)
{
    struct link_buffer waited = link->queued;
    link->queued = (struct link_buffer){0};
    link->held = false;
    lead(argument);
    link_queue(link, waited.bytes, waited.size);
    free(waited.bytes);
}

void link_sleep(struct link *link, struct link_sleeper *sleeper)
{
    sem_init(&sleeper->semaphore, 0, 0);
    sleeper->asleep = true;
    link_unlock(link);
    TEMP_FAILURE_RETRY(sem_wait(&sleeper->semaphore));
    sem_destroy(&sleeper->semaphore);
    link_lock(link);
    link->waking--;
    link->awaited -= link->awaited > 0;
    link->signalled--;
}

void link_wake(struct link *link, struct link_sleeper *sleeper)
{
    if (!sleeper->asleep)
        return;
    sleeper->asleep = false;
    sleeper->next = NULL;
    if (link->last)
        link->last->next = sleeper;
    else
        link->first = sleeper;
    link->last = sleeper;
    link->waking++;
}
