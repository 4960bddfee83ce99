/* `roused --skip-time`: a clock that jumps to the next timer whenever everything waits. */
#pragma once

#include "host/base/context.h"

/* The wall clock plus all jumps so far. Safe across threads. */
int64_t skip_time_clock(void);

/* Jumps if it may, and says whether it did. Only once the host has settled. */
bool skip_time_ahead(struct host *host);
