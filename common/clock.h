/* Times and durations are milliseconds in an int64_t. Timers use the wall clock, and every process
 * deadline the monotonic one. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NEVER INT64_MAX

int64_t clock_wall(void);
int64_t clock_monotonic(void);
int64_t clock_microseconds(clockid_t clock); /* where milliseconds are too coarse */

/* `time` plus `duration`, or NEVER where either is NEVER or the sum does not fit. */
int64_t clock_after(int64_t time, int64_t duration);
