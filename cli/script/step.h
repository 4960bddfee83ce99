/* `step`: runs a command and records its outcome, or replays that. */
#pragma once

#include "cli/base/invocation.h"

int step_command(const struct invocation *invocation);
