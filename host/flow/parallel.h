/* Parallels and races: starts their branches, and reports the first cause once all have ended. */
#pragma once

#include "host/flow/parse.h"

bool parallel_parse(struct parsed_request *parsed, int64_t now, struct error *error);
void parallel_open(struct flow *flow, struct node *node, const struct parsed_request *parsed);
void parallel_interrupt(struct flow *flow, struct node *node);
void parallel_branch_ended(struct flow *flow, struct node *branch);

/* Interrupts every branch and makes this failure the parallel's outcome. It does nothing if the
 * parallel has already failed, been won or been interrupted. */
void parallel_fail(struct flow *flow, struct node *node, enum error_code code, int64_t status,
                   const char *message);
