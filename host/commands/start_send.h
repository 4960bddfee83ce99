/* The commands that bring work in: start and send. */
#pragma once

#include "host/base/call.h"

void intake_start(struct call *call, const struct frame *request);
void intake_send(struct call *call, const struct frame *request);
