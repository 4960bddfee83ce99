/* Decides which answers take a turn. order.h sends them. */
#pragma once

#include "host/flow/model.h"

/* Whether code that the node wakes may run beside other code. */
bool turn_needed(const struct flow *flow, const struct node *node);

/* Gives the next turn to a node that has just got its outcome, if it needs one. */
void turn_take(struct flow *flow, struct node *node);
