/* `check`: replays instances against a program, and reports those that do not fit it. */
#pragma once

#include "host/base/call.h"

void checks_open(struct host *host);
void checks_close(struct host *host);

void check_request(struct call *call, const struct frame *request);

/* Moves every check on. Call it whenever the host settles. */
void checks_review(struct host *host);
