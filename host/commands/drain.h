/* The `drain` command: this machine begins no run, and unloads each as soon as no step is running.
 */
#pragma once

#include "host/base/call.h"

void drain_open(struct host *host);

/* After every call has been abandoned. */
void drain_close(struct host *host);

void drain_request(struct call *call, const struct frame *request);

/* Answers those who wait, if this machine holds nothing any more. */
void drain_review(struct host *host);
