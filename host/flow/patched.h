/* `patched` tells code whether it has come to a place for the first time since that place was
 * changed. Its record is a marker and not an operation: it has names of its own, no interruption
 * reaches it, and replay never expects it. So code may gain or lose one anywhere. */
#pragma once

#include "host/flow/model.h"

void patched_answer(struct flow *flow, struct body *body, uint64_t caller, const json_t *header);
