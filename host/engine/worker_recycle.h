/* Replaces workers: by age, runs or memory, after a reload, or on request. The old one serves until
 * the new one is ready, and only then drains. */
#pragma once

#include "host/engine/worker.h"

/* Finds the pool's workers that are due, and those that have been relieved. */
void worker_recycle_review(struct pool *pool);

void worker_recycle_pool(struct pool *pool);

/* Looks at the size of every worker that has a recycle_memory. */
void worker_recycle_weigh(struct host *host);

/* How many more runs the worker may be given. */
int worker_recycle_runs_left(const struct worker *worker);

/* The `recycle` and `reset` commands. */
void recycle_request(struct call *call, const struct frame *request);
void recycle_reset(struct call *call, const struct frame *request);
