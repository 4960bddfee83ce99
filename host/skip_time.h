/* Implements `roused --skip-time`. Whenever every instance is waiting, the clock jumps to the next
 * timer. */
#pragma once

#include "host/base/context.h"

/* Returns the wall clock plus all jumps so far. Any thread may call it. */
int64_t skip_time_clock(void);

/* Jumps to the next timer if everything waits, and says whether it did. Call it only once the host
 * has settled. */
bool skip_time_ahead(struct host *host);
