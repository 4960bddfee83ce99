/* How messages name operations and tell what became of them. Every result is a new string. */
#pragma once

#include "host/flow/model.h"

/* Such as: step "pay" in order/1. `name` may be NULL. */
char *wording_operation(const struct node *parent, const char *op, const char *name);
char *wording_node(const struct node *node);

/* Why the node's call fails, from its entry. */
char *wording_failure(const struct node *node);

/* `operation` is from wording_operation(). */
char *wording_interruption(const char *operation, enum interruption interruption);

/* Why a body that ended with a status other than 0 failed, beginning where the failure did. */
char *wording_blame(const struct body *body);

/* As much of the end of a worker's message as a reason has room for. NULL if there is none. */
char *wording_tail(const char *message);
