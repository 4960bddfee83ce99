/* Lists this process's children, adopted ones and zombies included. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

bool children_include(pid_t pid);

/* A child keeps its pid until it is reaped, so `visit` may signal it. False if some may have been
 * missed. */
bool children_each(void (*visit)(pid_t child, void *context), void *context);
