/* `start`: one instance, or one for each line of a file. */
#pragma once

#include "cli/invocation.h"

int start_command(const struct invocation *invocation);
