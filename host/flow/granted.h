/* Takes up a step that the worker has begun on a grant. See grant.h. */
#pragma once

#include "host/flow/model.h"

/* Whether a step's request says so. */
bool granted_is_claimed(const json_t *header);

void granted_request(struct flow *flow, struct body *body, uint64_t caller,
                     const struct frame *request);
