/* Sees that nothing is left of the workers and templates that have been reaped, and only then lets
 * them finish. */
#pragma once

#include "activator/worker_table.h"

/* Returns when to call again. */
int64_t remains_clear(struct roster *roster, struct roster_others others, int64_t now);
