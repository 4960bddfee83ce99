/* `rouse purge`. */
#pragma once

#include "cli/invocation.h"

int purge_command(const struct invocation *invocation);
