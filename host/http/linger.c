#include "host/http/linger.h"

#include "common/clock.h"
#include "common/event_interval.h"
#include "common/memory.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define LONGEST_MS 30000
#define SILENCE_S 2

struct lingerer {
    struct lingerer **slot;
    struct event *readable;
    int64_t until; /* on the monotonic clock */
};

static void end(struct lingerer *linger)
{
    int fd = event_get_fd(linger->readable);
    event_free(linger->readable);
    close(fd);
    *linger->slot = NULL;
    free(linger);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    struct lingerer *linger = context;
    char waste[32 << 10];
    ssize_t count = what & EV_READ ? recv(fd, waste, sizeof(waste), MSG_DONTWAIT) : 0;
    if (count == 0 || (count < 0 && errno != EAGAIN) || clock_monotonic() >= linger->until)
        end(linger);
}

void linger_begin(struct lingerers *all, struct event_base *base, int fd)
{
    struct lingerer **slot = all->slots, **past = slot + COUNT_OF(all->slots);
    while (slot < past && *slot)
        slot++;
    int copy = slot < past ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (copy < 0)
        return;
    shutdown(copy, SHUT_WR);
    struct lingerer *linger = *slot = memory_zeroed(sizeof(*linger));
    linger->slot = slot;
    linger->until = clock_monotonic() + LONGEST_MS;
    linger->readable = event_new(base, copy, EV_READ | EV_PERSIST, on_readable, linger);
    event_add(linger->readable, EVENT_INTERVAL((int64_t)SILENCE_S * 1000));
}

void linger_end_all(struct lingerers *all)
{
    for (size_t i = 0; i < COUNT_OF(all->slots); i++)
        if (all->slots[i])
            end(all->slots[i]);
}
