/* Answers the requests by which a worker registers, shows that it is alive, and asks to leave. */
#pragma once

#include "host/base/call.h"

void register_request(struct call *call, const struct frame *request);
void register_pong(struct call *call, const struct frame *request);
void register_leave(struct call *call, const struct frame *request);
