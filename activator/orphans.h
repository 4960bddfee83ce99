/* Sees that nothing is left of the workers and templates that have been reaped, and only then lets
 * them finish. */
#pragma once

#include "activator/worker_table.h"

/* Returns when to call again. */
int64_t orphans_clear(struct worker_table *table, struct other_children others, int64_t now);
