/* The one table of requests: who may make each, and which part of the host answers it. */
#pragma once

#include "host/call.h"

/* Takes `call`. */
void request_handle(struct call *call, const struct frame *request);
