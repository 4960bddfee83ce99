/* Decides when a run must leave its worker: when it has been idle for unload_after, when its slot
 * is needed, when the machine drains, and past ownership_timeout. A worker that does not end a run
 * in time is killed. */
#pragma once

#include "host/engine/run.h"

/* Sets up `run->unload` for a new run. */
void run_unload_begin(struct run *run);

/* Saves what the run has decided, and decides afresh whether it stays. */
void run_unload_review(struct run *run);

/* Whether the run is to leave its worker before it begins another step. */
bool run_unload_is_near(const struct run *run);

/* Stops the worker if all that is left in it are runs that are overdue in ending. */
void run_unload_review_worker(struct worker *worker);

/* Unloads up to `count` of the worker's idle runs, and returns how many it did. */
int run_unload_evict(struct worker *worker, int count);
