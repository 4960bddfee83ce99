/* The operator's commands that change an instance. */
#pragma once

#include "cli/base/invocation.h"

/* suspend, resume, cancel, terminate, delete, unload and wake: the op is the command's name. */
int control_command(const struct invocation *invocation);

int control_resolve(const struct invocation *invocation);
int control_recover(const struct invocation *invocation);
