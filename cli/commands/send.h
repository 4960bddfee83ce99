/* `send`: a message for an instance, by its id or by a key that it is bound to. */
#pragma once

#include "cli/base/invocation.h"

int send_command(const struct invocation *invocation);
