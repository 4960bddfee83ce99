/* What runs have to say: it goes to the daemon's log with type and instance, and to the store for
 * `rouse logs`. */
#pragma once

#include "host/engine/run.h"

void run_log_open(struct host *host);
void run_log_close(struct host *host);

/* The `log` request. Ends the call. */
void run_log_write(struct run *run, struct call *call, const struct frame *request);
