/* Writes the lines that a run logs to the daemon's log, with type and instance, and to the store
 * for `rouse logs`. */
#pragma once

#include "host/engine/run.h"

void run_log_open(struct host *host);
void run_log_close(struct host *host);

/* Answers the `log` request. */
void run_log_write(struct run *run, struct call *call, const struct frame *request);
