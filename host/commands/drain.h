/* Answers `drain`. A draining machine begins no run, and unloads each of its runs as soon as that
 * has no step running. */
#pragma once

#include "host/base/call.h"

void drain_open(struct host *host);

/* Call this only after every call has been abandoned. */
void drain_close(struct host *host);

void drain_request(struct call *call, const struct frame *request);

/* Answers each waiting `drain --wait` once this machine holds no instance, or the drain is called
 * off. */
void drain_review(struct host *host);
