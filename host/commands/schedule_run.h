/* Starts a schedule's instances on request: one for now, or one for each past time that has none.
 */
#pragma once

#include "host/base/call.h"

void schedule_run_now(struct call *call, const struct frame *request);
void schedule_run_backfill(struct call *call, const struct frame *request);
