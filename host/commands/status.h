/* Answers `status` and `health` with fresh counts from the store. When the store is stuck, it
 * answers without them. */
#pragma once

#include "host/base/call.h"

void status_open(struct host *host);
void status_close(struct host *host);

void status_request(struct call *call, const struct frame *request);
void status_metrics(struct call *call, const struct frame *request);
void status_health(struct call *call, const struct frame *request);
