/* Reads a step's options, and works out from them when a failed step is tried again. */
#pragma once

#include "host/flow/parse.h"

bool step_policy_parse(struct parsed_request *parsed, int64_t now, struct error *error);

/* Returns the time of the step's next try, or NEVER if it gets no more. */
int64_t step_policy_next_try(const struct flow *flow, const struct node *node);
