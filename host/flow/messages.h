/* How messages name operations and tell what became of them. Every result is a new string. */
#pragma once

#include "host/flow/model.h"

/* Such as: step "pay" in order/1. `name` may be NULL. */
char *messages_operation(const struct node *parent, const char *op, const char *name);
char *messages_node(const struct node *node);

/* Why the node's call fails, from its entry. */
char *messages_failure(const struct node *node);

/* `operation` is from messages_operation(). */
char *messages_interruption(const char *operation, enum interruption interruption);

/* Why a body that ended with a status other than 0 failed, beginning where the failure did. */
char *messages_body_failure(const struct body *body);

/* As much of the end of a worker's message as a reason has room for. NULL if there is none. */
char *messages_keep_end(const char *message);
