/* Adds, removes, pauses and resumes schedules, for all machines. */
#pragma once

#include "host/base/call.h"

void schedule_change_add(struct call *call, const struct frame *request);
void schedule_change_remove(struct call *call, const struct frame *request);
void schedule_change_pause(struct call *call, const struct frame *request);
void schedule_change_resume(struct call *call, const struct frame *request);
