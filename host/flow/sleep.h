/* Durable timers. */
#pragma once

#include "host/flow/parse.h"

bool sleep_parse(struct parsed_request *parsed, int64_t now, struct error *error);
void sleep_open(struct flow *flow, struct node *node, const struct parsed_request *parsed);
void sleep_expire(struct flow *flow, struct node *node);
