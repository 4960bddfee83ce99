/* Answers `schedules`: the config's rules, their next times, and what the store knows of them. */
#pragma once

#include "host/base/call.h"

void timetable_request(struct call *call, const struct frame *request);
