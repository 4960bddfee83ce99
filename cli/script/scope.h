/* `scope`: runs a command whose operations share a timeout, locks or an undo. */
#pragma once

#include "cli/base/invocation.h"

int scope_command(const struct invocation *invocation);
