/* Answers `restart`. The activator checks the new program and config. The host then waits for what
 * cannot be handed over, while all other work goes on, and at last sets `handing_over`. The call is
 * carried to the next host, which answers it. */
#pragma once

#include "host/base/call.h"

void restart_open(struct host *host);

/* Call this only after every call has been abandoned. */
void restart_close(struct host *host);

void restart_request(struct call *call, const struct frame *request);

/* The activator's answer. `refusal` is NULL if the restart may go ahead. */
void restart_checked(struct host *host, const char *refusal, const char *mistakes);
