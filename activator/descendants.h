/* Finds all that a process has started, where no cgroup lists it. */
#pragma once

#include <sys/types.h>

/* Visits the children of `ancestor`, their children, and so on, as one pass over /proc finds them.
 * A process that is born meanwhile may be missed. */
void descendants_each(pid_t ancestor, void (*visit)(pid_t pid, void *context), void *context);
