/* Decides when to try again a program that does not start: it backs off first, and is `failed`
 * after rapid_fail. The time and the random number come in as arguments. A zeroed throttle is in
 * THROTTLE_OK. */
#pragma once

#include "config/config.h"

#define THROTTLE_FIRST_MS 250
#define THROTTLE_LONGEST_MS 30000

/* A worker can register and only then find that it cannot run its program, so failures are
 * forgotten only once things have been well for this long. */
#define THROTTLE_SETTLED_MS 10000

enum throttle_state {
    THROTTLE_OK,
    THROTTLE_BACKOFF,
    THROTTLE_FAILED,
};

struct throttle {
    enum throttle_state state;
    int64_t held_until; /* nothing starts before this */
    int64_t ok_since;
    int64_t failures;
    int64_t window_began, window_failures;
    bool tripped;
};

void throttle_fail(struct throttle *throttle, const struct config_rapid_fail *rapid_fail,
                   int64_t now, uint64_t random);
void throttle_succeed(struct throttle *throttle, int64_t now);

/* A program that has been failing is tried one start at a time. */
bool throttle_allows(const struct throttle *throttle, int starting, int64_t now);

const char *throttle_state_name(enum throttle_state state);
