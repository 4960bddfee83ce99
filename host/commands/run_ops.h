/* Answers the requests that carry a run's token: its operations, and `ended`. */
#pragma once

#include "host/base/call.h"

void run_ops_request(struct call *call, const struct frame *request);
void run_ops_ended(struct call *call, const struct frame *request);

/* Finds the run whose token is in `header`, if the caller may act for it, or returns NULL. */
struct run *run_ops_find_run(const struct host *host, const struct caller *caller,
                             const json_t *header);
