/* Answers `start` and `send`, the two commands that bring work in. */
#pragma once

#include "host/base/call.h"

void start_request(struct call *call, const struct frame *request);
void send_request(struct call *call, const struct frame *request);
