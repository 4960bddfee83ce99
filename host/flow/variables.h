/* Instance variables, and the check that branches share them only in synchronized scopes. */
#pragma once

#include "host/flow/parse.h"

/* Opens a `get` or a `set`. */
void variables_open(struct flow *flow, struct node *node, const struct parsed_request *parsed);

/* Changes what later reads see, without saving the value. */
void variables_put(struct flow *flow, const char *name, struct blob *value);

/* Changes what later reads see, and adds the value to the next save. */
void variables_write(struct flow *flow, const char *name, struct blob *value);

/* Notes every use that the journal records, so that the check does not depend on how far replay has
 * come. */
void variables_restore_uses(struct flow *flow);

void variables_clear(struct flow *flow);

void variables_load(struct flow *flow, const struct instance *instance);

/* Says whether the store must be asked before the variable is read. `want` borrows `name`. */
bool variables_want(const struct flow *flow, const char *name, struct want *want);
void variables_supply(struct flow *flow, const char *name, const struct supply *supply);
