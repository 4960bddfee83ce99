/* Operations that wait for another instance to end: `call`, which starts it and may start another
 * if it fails, and `join`. Their outcomes arrive through actions_take_outcome(). */
#pragma once

#include "host/flow/parse.h"

bool children_parse_call(struct parsed_request *parsed, int64_t now, struct error *error);
bool children_parse_cancel(struct parsed_request *parsed, int64_t now, struct error *error);
void children_open(struct flow *flow, struct node *node, const struct parsed_request *parsed);

/* A call's child is cancelled. The instance that a join waits for is left alone. */
void children_interrupt(struct flow *flow, struct node *node);

/* Returns true if the operation goes on waiting in spite of this outcome. */
bool children_wait_on(struct flow *flow, struct node *node, const struct mail *outcome);

/* Cancels again the children of the calls that were interrupted, so that their steps stop too. */
void children_hurry(struct flow *flow);

/* Cancels the children of the calls that changed code has not come to. */
void children_cancel_unreached(struct flow *flow);
