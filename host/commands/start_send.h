/* Answers `start` and `send`, the two commands that bring work in. */
#pragma once

#include "common/instance.h"
#include "host/base/call.h"

void start_request(struct call *call, const struct frame *request);
void send_request(struct call *call, const struct frame *request);

/* Notes in `start` who asked for it. */
void start_name_starter(struct start *start, struct caller *caller);

/* Makes the STORE_SEND that a request stands for, or fails the call and returns NULL. */
struct store_op *send_prepare(struct call *call, const struct frame *request);
