/* Compares what the code passes to an operation with what it passed when that was recorded. */
#pragma once

#include "host/flow/parse.h"

/* Reads a step's digest, or makes that of a child's input. */
bool arguments_parse(struct parsed_request *parsed, struct error *error);

/* Checks a request against the record of its key and kind. Returns false if it has suspended the
 * instance, and the call is then never answered. */
bool arguments_check(struct flow *flow, struct node *node, const struct parsed_request *parsed);
