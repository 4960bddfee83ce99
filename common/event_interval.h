/* The one way to give libevent a time. On a 32-bit system Rouse has 64-bit time and the system's
 * libevent may not, and then the two lay out a struct timeval differently. */
#pragma once

#include <event2/event.h>
#include <event2/event_struct.h>
#include <stdint.h>
#include <string.h>

/* `ms` as a pointer for libevent alone to read, which lasts until the end of the block. */
#define EVENT_INTERVAL(ms) event_interval_fill(&(struct timeval){0}, ms)

static inline const struct timeval *event_interval_fill(struct timeval *room, int64_t ms)
{
    /* An event holds a timeval, so its size tells which kind the library was built with. */
    if (sizeof(time_t) == sizeof(long) || event_get_struct_event_size() == sizeof(struct event)) {
        *room = (struct timeval){.tv_sec = ms / 1000, .tv_usec = ms % 1000 * 1000};
        return room;
    }
    /* libevent adds the time since boot, so half of the range, 34 years, is left for that. */
    int32_t seconds = ms / 1000 < INT32_MAX / 2 ? (int32_t)(ms / 1000) : INT32_MAX / 2;
    int32_t narrow[] = {seconds, (int32_t)(ms % 1000 * 1000)};
    return memcpy(room, narrow, sizeof(narrow));
}
