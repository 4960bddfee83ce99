/* Answers `schedules`: the config's rules, their next times, and what the store knows of them. */
#pragma once

#include "host/base/call.h"

void schedules_request(struct call *call, const struct frame *request);
