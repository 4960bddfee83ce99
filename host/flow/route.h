/* Finds the code that a request comes from, and passes the request to the rule for its `op`. */
#pragma once

#include "host/flow/model.h"

void route_request(struct flow *flow, uint64_t caller, const struct frame *request);
