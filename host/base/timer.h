/* A timer fires once, on the host's loop. Delays are in milliseconds of the monotonic clock. */
#pragma once

#include "host/base/context.h"

struct timer;

struct timer *timer_new(struct host *host, void (*fire)(void *context), void *context);
void timer_free(struct timer *timer);

/* Replaces any earlier setting. NEVER stops the timer, and a delay below zero means now. */
void timer_set(struct timer *timer, int64_t delay);
bool timer_pending(const struct timer *timer);

/* Returns the delay from `now` to `time`, or NEVER if `time` is NEVER. */
int64_t timer_delay(int64_t time, int64_t now);
