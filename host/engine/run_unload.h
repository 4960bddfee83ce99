/* How long a run may keep its instance: idle unload, eviction, draining, ownership_timeout, and
 * what happens to one that will not stop. */
#pragma once

#include "host/engine/run.h"

/* Saves what the run has decided, and decides afresh whether it stays. */
void run_unload_review(struct run *run);

/* Unloads up to `count` of the worker's idle runs, and returns how many it did. */
int run_unload_evict(struct worker *worker, int count);
