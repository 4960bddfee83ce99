/* Answers `schedules` with each schedule, its next times, and what the store knows of
 * it. */
#pragma once

#include "host/base/call.h"

void schedules_request(struct call *call, const struct frame *request);
