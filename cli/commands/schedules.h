/* `rouse schedules`. */
#pragma once

#include "cli/base/invocation.h"

int schedules_command(const struct invocation *invocation);
