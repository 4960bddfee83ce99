/* The commands that bring work in: start and send. */
#pragma once

#include "host/base/call.h"

void start_request(struct call *call, const struct frame *request);
void send_request(struct call *call, const struct frame *request);
