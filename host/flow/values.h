/* Instance variables, and the check that branches share them only in synchronized scopes. */
#pragma once

#include "host/flow/ask.h"

/* For a `get` or a `set`. */
void values_open(struct flow *flow, struct node *node, const struct ask *ask);

/* Changes what later reads see. Saving it is the caller's business. */
void values_put(struct flow *flow, const char *name, struct blob *value);

/* The same, and has it saved. */
void values_write(struct flow *flow, const char *name, struct blob *value);

/* Notes the uses in the journal, so that the check does not depend on how far replay has come. */
void values_recall_uses(struct flow *flow);

void values_clear(struct flow *flow);
