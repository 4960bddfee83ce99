/* A control command over every instance that matches a filter. */
#pragma once

#include "cli/base/invocation.h"

bool control_bulk_has_filter(const struct invocation *invocation);

/* Takes `request`, which names no instance, and sends it for each. Gives the exit status. */
int control_bulk(const struct invocation *invocation, json_t *request);
