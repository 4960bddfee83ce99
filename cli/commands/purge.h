/* `rouse purge`. */
#pragma once

#include "cli/base/invocation.h"

int purge_command(const struct invocation *invocation);
