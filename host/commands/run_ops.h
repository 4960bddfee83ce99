/* Answers the requests that carry a run's token: its operations, and `ended`. */
#pragma once

#include "host/base/call.h"

void run_ops_request(struct call *call, const struct frame *request);
void run_ops_ended(struct call *call, const struct frame *request);
