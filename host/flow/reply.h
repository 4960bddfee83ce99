/* `reply`: answers a question that a receive took, in the save that records it. */
#pragma once

#include "host/flow/parse.h"

bool reply_parse(struct parsed_request *parsed, int64_t now, struct error *error);
void reply_open(struct flow *flow, struct node *node, const struct parsed_request *parsed);
