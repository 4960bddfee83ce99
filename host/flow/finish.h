/* The two ways in which a workflow's code ends: `finish` and `continue`. */
#pragma once

#include "host/flow/model.h"

void finish_workflow_ended(struct flow *flow, struct node *root);

/* Gives the instance its final status, now that its undos have run. */
void finish_undos_ended(struct flow *flow, struct node *node);

void finish_continue(struct flow *flow, struct body *body, uint64_t caller,
                     const struct frame *request);
