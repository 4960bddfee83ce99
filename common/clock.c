#include "common/clock.h"

_Static_assert(sizeof(time_t) == 8, "times after 2038 need glibc 2.34 or musl 1.2");

int64_t clock_microseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t clock_wall(void)
{
    return clock_microseconds(CLOCK_REALTIME) / 1000;
}

int64_t clock_monotonic(void)
{
    return clock_microseconds(CLOCK_MONOTONIC) / 1000;
}

int64_t clock_after(int64_t time, int64_t duration)
{
    int64_t sum;
    if (time == NEVER || duration == NEVER || __builtin_add_overflow(time, duration, &sum))
        return NEVER;
    return sum;
}
