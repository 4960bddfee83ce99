/* The `register` request: admits a worker that the activator started, or one started by hand. */
#pragma once

#include "host/base/call.h"

void register_request(struct call *call, const struct frame *request);
