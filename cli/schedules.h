/* `rouse schedules`. */
#pragma once

#include "cli/invocation.h"

int schedules_command(const struct invocation *invocation);
