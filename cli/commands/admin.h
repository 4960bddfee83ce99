/* The administrator's commands that change the daemon, or a whole service type. */
#pragma once

#include "cli/base/invocation.h"

/* reload, recycle, reset and drain: the op is the command's name. */
int admin_command(const struct invocation *invocation);

int admin_move(const struct invocation *invocation);
