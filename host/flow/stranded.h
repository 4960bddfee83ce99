/* A stranded run began under an earlier host. Its code outside steps never goes on, so the flow
 * has no bodies for it, and takes only the tries that were running and their outcomes. */
#pragma once

#include "host/flow/model.h"

/* Takes a `step` request that has `rejoin`. */
void stranded_rejoin(struct flow *flow, uint64_t caller, const struct frame *request);

/* Whether a stranded flow takes this request. If it does not, the request has been answered. `body`
 * is the one that has `handle`, or NULL. */
bool stranded_admits(struct flow *flow, const struct body *body, int64_t handle, uint64_t caller,
                     const char *op);
