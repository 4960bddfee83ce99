/* Writes an instance that a rule has changed, and does all that follows from the change. */
#pragma once

#include "host/store/rules/state.h"

/* Adds a notice if the instance was signalled or is unlocked, and for any room that it makes under
 * a cap. A new status is recorded for its schedule, and may start an alert. */
void update_instance(struct transaction *tx, struct state *state);
