/* Durable timers. */
#pragma once

#include "host/flow/ask.h"

void sleep_open(struct flow *flow, struct node *node, const struct ask *ask);
void sleep_expire(struct flow *flow, struct node *node);
