/* `start`: one instance, or one for each line of a file. */
#pragma once

#include "cli/base/invocation.h"

int start_command(const struct invocation *invocation);
