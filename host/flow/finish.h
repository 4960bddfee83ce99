/* The two ways in which a workflow's code ends: `finish` and `continue`. */
#pragma once

#include "host/flow/model.h"

void finish_workflow_ended(struct flow *flow, struct node *root);

/* Whether this `finish` request would end the run with no more code to execute. */
bool finish_needs_no_undo(const struct flow *flow, const json_t *header);

/* Gives the instance its final status, now that its undos have run. */
void finish_undos_ended(struct flow *flow, struct node *node);

void finish_continue(struct flow *flow, struct body *body, uint64_t caller,
                     const struct frame *request);
