/* Undos. Each node keeps the undos of what has completed inside it, and hands them to its parent
 * when it succeeds or is interrupted. They thus gather in the scope that failed, which runs them
 * all, newest first. Only the branches of a parallel with an `undo_limit` are undone side by side.
 */
#pragma once

#include "host/flow/model.h"

void undo_hand_over(struct node *from, struct node *to);

/* Runs the undos that a scope, parallel or finish has kept, newest first, and then calls its
 * `undos_ended` handler. The node must already have its outcome. */
void undo_run(struct flow *flow, struct node *node);
void undo_body_ended(struct flow *flow, struct node *undo);

/* Whether any undo has been recorded for that node. */
bool undo_begun(const struct node *node);

/* Whether any undo has begun, other than those of a race's losers. */
bool undo_followed_failure(const struct flow *flow);
