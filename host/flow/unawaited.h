/* Notices code that ends successfully while work that it began is still open. */
#pragma once

#include "host/flow/model.h"

/* The node's call has just been opened. */
void unawaited_opened(struct node *node);

/* The node's call is being answered. */
void unawaited_answered(struct node *node);

/* Checks a body whose code has returned. Returns false if that has suspended the instance. */
bool unawaited_check(struct flow *flow, const struct body *body);
