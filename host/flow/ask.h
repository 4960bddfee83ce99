/* `ask`: sends a question, and waits durably for its reply, which comes as the action's outcome. */
#pragma once

#include "host/flow/parse.h"

bool ask_parse(struct parsed_request *parsed, int64_t now, struct error *error);
void ask_open(struct flow *flow, struct node *node, const struct parsed_request *parsed);
void ask_interrupt(struct flow *flow, struct node *node);
void ask_expire(struct flow *flow, struct node *node);
