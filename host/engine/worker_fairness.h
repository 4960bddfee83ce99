/* Fairness at the machine's max_workers. While a service waits for its first worker, any worker
 * with nothing to do gives way; and if all stay busy, so does one of the service that has most. */
#pragma once

#include "host/engine/worker.h"

void worker_fairness_open(struct host *host);
void worker_fairness_close(struct host *host);

/* The activator says that an activation waits for room. */
void worker_fairness_notice(struct host *host);

bool worker_fairness_wants_room(const struct host *host);
void worker_fairness_room_made(struct host *host);
