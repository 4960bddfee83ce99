/* Instance variables, and the check that branches share them only in synchronized scopes. */
#pragma once

#include "host/flow/parse.h"

/* For a `get` or a `set`. */
void variables_open(struct flow *flow, struct node *node, const struct parsed_request *parsed);

/* Changes what later reads see. Saving it is the caller's business. */
void variables_put(struct flow *flow, const char *name, struct blob *value);

/* The same, and has it saved. */
void variables_write(struct flow *flow, const char *name, struct blob *value);

/* Notes the uses in the journal, so that the check does not depend on how far replay has come. */
void variables_restore_uses(struct flow *flow);

void variables_clear(struct flow *flow);
