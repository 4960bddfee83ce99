/* Requests that carry a run's token: its operations, and the word that it has ended. */
#pragma once

#include "host/base/call.h"

void run_ops_request(struct call *call, const struct frame *request);
void run_ops_ended(struct call *call, const struct frame *request);
