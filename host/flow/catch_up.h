/* A once step waits while other branches are still replaying towards once steps of their own. Only
 * then can it be told whether it is one of those, moved by an edit. */
#pragma once

#include "host/flow/model.h"

/* Returns whether the step has to wait. If so, catch_up_review() will pass it on. */
bool catch_up_holds(struct flow *flow, struct node *step);

/* When the waiting steps are to go on, or NEVER if there are none. */
int64_t catch_up_due(const struct flow *flow);

/* If that time has come, calls `go_on` for each, in the order in which they were asked for. */
void catch_up_review(struct flow *flow, void (*go_on)(struct flow *flow, struct node *step));
