/* Durable timers. */
#pragma once

#include "host/flow/parse.h"

void sleep_open(struct flow *flow, struct node *node, const struct parsed_request *parsed);
void sleep_expire(struct flow *flow, struct node *node);
