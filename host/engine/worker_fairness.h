/* Shares the machine's max_workers among services. While a service waits for its first worker, any
 * worker with nothing to do is retired. If all stay busy, the oldest worker of the service that has
 * the most is drained. */
#pragma once

#include "host/engine/worker.h"

void worker_fairness_open(struct host *host);
void worker_fairness_close(struct host *host);

/* The activator has said that a worker cannot start until another has gone. */
void worker_fairness_notice(struct host *host);

/* Whether an idle worker should retire early, to make that room. */
bool worker_fairness_wants_room(const struct host *host);

/* A worker has retired, so no other needs to. */
void worker_fairness_room_made(struct host *host);
