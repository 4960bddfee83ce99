#include "activator/throttle.h"

#include "common/backoff.h"
#include "common/clock.h"

#include <sys/param.h>

void throttle_fail(struct throttle *throttle, const struct config_rapid_fail *rapid_fail,
                   int64_t now, uint64_t random)
{
    if (throttle->state == THROTTLE_OK && now - throttle->ok_since >= THROTTLE_SETTLED_MS)
        *throttle = (struct throttle){0};
    if (throttle->failures == 0 || now - throttle->window_began > rapid_fail->interval) {
        throttle->window_began = now;
        throttle->window_failures = 0;
    }
    throttle->failures++;
    if (++throttle->window_failures >= rapid_fail->count)
        throttle->tripped = true;

    int64_t delay = rapid_fail->interval;
    if (!throttle->tripped)
        delay = MIN(delay, backoff_delay(THROTTLE_FIRST_MS, THROTTLE_LONGEST_MS, throttle->failures,
                                         random));
    throttle->state = throttle->tripped ? THROTTLE_FAILED : THROTTLE_BACKOFF;
    throttle->held_until = clock_after(now, delay);
}

void throttle_succeed(struct throttle *throttle, int64_t now)
{
    if (throttle->state == THROTTLE_OK)
        return;
    throttle->state = THROTTLE_OK;
    throttle->ok_since = now;
    throttle->held_until = 0;
}

bool throttle_allows(const struct throttle *throttle, int starting, int64_t now)
{
    return throttle->state == THROTTLE_OK || (starting == 0 && now >= throttle->held_until);
}

const char *throttle_state_name(enum throttle_state state)
{
    static const char *const names[] = {
        [THROTTLE_OK] = "ok",
        [THROTTLE_BACKOFF] = "backoff",
        [THROTTLE_FAILED] = "failed",
    };
    return names[state];
}
