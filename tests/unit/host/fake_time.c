#include "tests/unit/host/fake_time.h"

#include "common/clock.h"
#include "common/memory.h"
#include "host/base/timer.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>

#define WALL_AHEAD_MS INT64_C(1800000000000)

FAKE(clock_monotonic);
FAKE(timer_new);
FAKE(timer_free);
FAKE(timer_set);
FAKE(timer_pending);

struct timer {
    int64_t due;
    void (*fire)(void *context);
    void *context;
    LIST_ENTRY(timer) in_all;
};

static LIST_HEAD(, timer) timers;

/* The store's thread reads this too. */
static _Atomic int64_t now = 1000000;

int64_t fake_clock_monotonic(void)
{
    return now;
}

int64_t fake_time_wall(void)
{
    return now + WALL_AHEAD_MS;
}

struct timer *fake_timer_new(struct host *host, void (*fire)(void *context), void *context)
{
    (void)host;
    struct timer *timer = memory_zeroed(sizeof(*timer));
    *timer = (struct timer){.due = NEVER, .fire = fire, .context = context};
    LIST_INSERT_HEAD(&timers, timer, in_all);
    return timer;
}

void fake_timer_free(struct timer *timer)
{
    if (timer)
        LIST_REMOVE(timer, in_all);
    free(timer);
}

void fake_timer_set(struct timer *timer, int64_t delay)
{
    timer->due = clock_after(now, MAX(delay, 0));
}

bool fake_timer_pending(const struct timer *timer)
{
    return timer->due != NEVER;
}

bool fake_time_fire_next(int64_t until)
{
    struct timer *timer, *next = NULL;
    LIST_FOREACH (timer, &timers, in_all)
        if (timer->due <= until && (!next || timer->due <= next->due))
            next = timer;
    now = next ? next->due : until;
    if (!next)
        return false;
    next->due = NEVER;
    next->fire(next->context);
    return true;
}
