/* Works out from the journal alone which interruption the code of a node has. A stranded flow needs
 * this, because it has no bodies to ask. The result is the one that a replay would give. */
#pragma once

#include "host/flow/model.h"

/* `node` is the workflow, a scope, a branch or an undo. A scope whose time has passed is recorded
 * as timed out, since an operation is about to be recorded as interrupted by it. */
enum interruption interruption_settle(struct flow *flow, struct node *node);

/* Returns the time at which that code is interrupted if nothing else happens, or NEVER. */
int64_t interruption_due(struct flow *flow, struct node *node);
