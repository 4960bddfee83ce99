/* What an operator can do to a journal: expire its timers, settle a step in doubt, and set a
 * failure back so that it is tried again. All but the first only before the workflow has been
 * replayed. */
#pragma once

#include "host/flow/model.h"

void repair_wake(struct flow *flow, int64_t sent);
void repair_resolve(struct flow *flow, bool done, struct blob *output);
void repair_retry_suspended(struct flow *flow);

/* The same for a workflow that had ended as failed. */
void repair_retry_failed(struct flow *flow);
