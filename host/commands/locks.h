/* Answers `locks`: who holds each lock, and who waits for it. */
#pragma once

#include "host/base/call.h"

void locks_request(struct call *call, const struct frame *request);
