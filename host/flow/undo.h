/* Undos. Each node keeps those of what has completed inside it, and hands them outward when it
 * succeeds or is interrupted, so the scope whose failure it all began with runs them in one order.
 */
#pragma once

#include "host/flow/model.h"

void undo_hand_over(struct node *from, struct node *to);

/* Runs the undos that a scope, parallel or finish has kept, newest first, and then answers it. The
 * node has its outcome. */
void undo_run(struct flow *flow, struct node *node);
void undo_body_ended(struct flow *flow, struct node *undo);

/* Whether any undo has been recorded for that node. */
bool undo_begun(const struct node *node);

/* Whether any undo has begun, other than those of a race's losers. */
bool undo_followed_failure(const struct flow *flow);
