/* `status` and `health`: this machine's services and workers. */
#pragma once

#include "cli/base/invocation.h"

int status_command(const struct invocation *invocation);
int status_health(const struct invocation *invocation);
