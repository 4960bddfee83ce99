/* Requests that carry a run's token: its operations, and the word that it has ended. */
#pragma once

#include "host/base/call.h"

void token_operation(struct call *call, const struct frame *request);
void token_ended(struct call *call, const struct frame *request);
