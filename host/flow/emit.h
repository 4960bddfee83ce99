/* `emit` adds items to a stream. In workflow code it is a recorded action, so a replay does not
 * repeat it. Inside a step it is not recorded, and its items say which try they come from. */
#pragma once

#include "host/flow/parse.h"

bool emit_parse(struct parsed_request *parsed, int64_t now, struct error *error);

/* Makes the action for a request that emit_parse() has accepted. */
struct action emit_action(const struct parsed_request *parsed, struct blob *payload);

/* Takes a request under the handle of a try. It is answered once the items are saved. */
void emit_in_step(struct flow *flow, const struct node *step, uint64_t caller,
                  const struct frame *request);
