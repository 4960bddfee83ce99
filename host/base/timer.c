#include "host/base/timer.h"

#include "common/clock.h"
#include "common/event_interval.h"
#include "common/memory.h"

#include <event2/event.h>
#include <event2/event_struct.h>
#include <stdlib.h>

struct timer {
    struct event event;
    void (*fire)(void *context);
    void *context;
};

static void on_time(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct timer *timer = context;
    timer->fire(timer->context);
}

struct timer *timer_new(struct host *host, void (*fire)(void *context), void *context)
{
    struct timer *timer = memory_zeroed(sizeof(*timer));
    timer->fire = fire;
    timer->context = context;
    evtimer_assign(&timer->event, host->base, on_time, timer);
    return timer;
}

void timer_free(struct timer *timer)
{
    if (timer)
        evtimer_del(&timer->event);
    free(timer);
}

void timer_set(struct timer *timer, int64_t delay)
{
    if (delay == NEVER) {
        evtimer_del(&timer->event);
        return;
    }
    if (delay < 0)
        delay = 0;
    /* libevent counts from the time at which this turn of the loop began, unless told otherwise. */
    event_base_update_cache_time(event_get_base(&timer->event));
    evtimer_add(&timer->event, EVENT_INTERVAL(delay));
}

bool timer_pending(const struct timer *timer)
{
    return evtimer_pending(&timer->event, NULL);
}

int64_t timer_delay(int64_t time, int64_t now)
{
    return time == NEVER ? NEVER : time - now;
}
